import torch
import torch.nn.functional as F


class CausalConv1d(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight):
        if x.dtype not in (torch.float16, torch.bfloat16):
            raise RuntimeError("causal_conv1d supports only float16 and bfloat16")
        width = weight.shape[1]
        windows = F.pad(x.float(), (width - 1, 0)).unfold(-1, width, 1)
        pre = torch.einsum("bdtw,dw->bdt", windows, weight.float())
        ctx.save_for_backward(windows, weight, pre)
        return F.silu(pre).to(x.dtype)

    @staticmethod
    def backward(ctx, dout):
        windows, weight, pre = ctx.saved_tensors
        gate = torch.sigmoid(pre)
        dpre = dout.float() * gate * (1 + pre * (1 - gate))
        width = weight.shape[1]
        ahead = F.pad(dpre, (0, width - 1)).unfold(-1, width, 1)
        dx = torch.einsum("bdtw,dw->bdt", ahead, weight.float().flip(-1))
        dweight = torch.einsum("bdt,bdtw->dw", dpre, windows)
        return dx.to(dout.dtype), dweight.to(weight.dtype)


causal_conv1d = CausalConv1d.apply
