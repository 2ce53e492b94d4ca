import triton
import triton.language as tl


@triton.jit
def _bias_grad_kernel(DY, DB, N_ROWS: tl.constexpr, N_COLS: tl.constexpr, BLOCK: tl.constexpr):
    cols = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = cols < N_COLS
    pointers = DY + cols
    acc = tl.zeros((BLOCK,), dtype=DY.dtype.element_ty)
    for _ in range(N_ROWS):
        acc += tl.load(pointers, mask=mask, other=0.0)
        pointers += N_COLS
    tl.store(DB + cols, acc.to(DB.dtype.element_ty), mask=mask)


def bias_grad(grad_out):
    n_rows, n_cols = grad_out.shape
    grad_bias = grad_out.new_empty(n_cols)
    _bias_grad_kernel[(triton.cdiv(n_cols, 64),)](grad_out.contiguous(), grad_bias, n_rows, n_cols, BLOCK=64)
    return grad_bias
