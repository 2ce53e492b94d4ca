import torch


def quantize_rows(x):
    scale = x.float().abs().amax(dim=-1, keepdim=True) / 127
    return (x.float() / scale).round().clamp(-127, 127).to(torch.int8), scale


class Int8Linear(torch.nn.Module):
    """Weights are quantised per channel, and activations per token."""

    def __init__(self, weight):
        super().__init__()
        qweight, scale = quantize_rows(weight)
        self.register_buffer("qweight", qweight)
        self.register_buffer("weight_scale", scale)

    def forward(self, x):
        qx, x_scale = quantize_rows(x)
        # Sums of up to 1,024 int8 products are exact in float32.
        acc = qx.float() @ self.qweight.float().T
        return (acc * x_scale * self.weight_scale.T).to(x.dtype)
