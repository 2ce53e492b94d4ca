import jax
import jax.numpy as jnp

BLOCK = 32
FP8_MAX = 448.0


@jax.jit
def quantize_weight(weight):
    """Gives float8 blocks of shape (n, BLOCK, k, BLOCK), and a scale for each."""
    rows, cols = weight.shape
    blocks = weight.astype(jnp.float32).reshape(rows // BLOCK, BLOCK, cols // BLOCK, BLOCK)
    scales = jnp.abs(blocks).max(axis=(1, 3)) / FP8_MAX
    scaled = jnp.clip(blocks / scales[:, None, :, None], -FP8_MAX, FP8_MAX)
    return scaled.astype(jnp.float8_e4m3fn), scales


@jax.jit
def block_fp8_matmul(x, blocks, scales):
    """x @ weight.T"""
    n, _, k, _ = blocks.shape
    tiles = x.astype(jnp.float32).reshape(len(x), k, BLOCK)
    partials = jnp.einsum("mkj,nikj->mkni", tiles, blocks.astype(jnp.float32))
    out = (partials * scales.reshape(k, n)[:, :, None]).sum(axis=1)
    return out.reshape(len(x), n * BLOCK).astype(x.dtype)
