"""What numpy gets, PyTorch and JAX get too."""

import pytest

from gpu_runner.investigation.investigate import investigate
from tests.support.trials import LIBRARIES_PYTHON, Project

pytestmark = pytest.mark.libraries


def run(tmp_path, source, test="test_it", **files):
    return investigate(Project(tmp_path, source, **files).subject(test, python=LIBRARIES_PYTHON), budget=3000)


def test_a_torch_sum_is_measured_in_float64_on_the_same_data_and_mended(tmp_path):
    source = """
        import torch, ops
        def test_it():
            x = torch.rand(40)
            torch.testing.assert_close(ops.total(x), x.double().sum().float(), rtol=1.5e-7, atol=0)
    """
    result = run(tmp_path, source, ops="def total(x):\n    return sum(x)\n")
    assert (result.cause, result.fix.proven, result.distances.reference) == ("tolerance", True, 0)
    assert 1 <= result.distances.code < 4


@pytest.mark.parametrize("layer", ["Whiten()", "MADE_AT_IMPORT"])
def test_float64_reaches_a_modules_parameters_and_shows_its_eps(tmp_path, layer):
    source = f"""
        import torch
        class Whiten(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.gain = torch.nn.Parameter(torch.Tensor(4).fill_(1))
            def forward(self, rows):
                return self.gain * rows / (rows.square().mean(0) + 1e-5).sqrt()
        MADE_AT_IMPORT = Whiten()
        def test_it():
            size = {layer}(torch.randn(30, 4)).square().mean(0)
            assert torch.allclose(size, torch.ones(4), rtol=1.7e-5, atol=0)
    """
    result = run(tmp_path, source)
    assert (result.cause, result.flaky, result.fix) == ("approximation", False, None)
    assert "still there in float64" in result.explanation


@pytest.mark.parametrize(("backward", "cause"), [("x > 0", "threshold"), ("(x > 0) & (x < 2.5)", "bug")])
def test_gradcheck_tells_a_kink_from_a_wrong_gradient(tmp_path, backward, cause):
    source = f"""
        import torch
        class Ramp(torch.autograd.Function):
            @staticmethod
            def forward(context, x):
                context.save_for_backward(x)
                return x.relu()
            @staticmethod
            def backward(context, upstream):
                [x] = context.saved_tensors
                return upstream * ({backward})
        def test_it():
            x = torch.randn(6, dtype=torch.float64, requires_grad=True)
            assert torch.autograd.gradcheck(Ramp.apply, (x,), eps=1e-2)
    """
    assert run(tmp_path, source).cause == cause


@pytest.mark.parametrize(
    "check",
    [
        "assert torch.cosine_similarity(out.flatten(), exact.flatten(), dim=0).item() > 0.999994",
        (
            "assert (out - exact).abs().max() <= 1.5 * ((x.bfloat16() *"
            " w.bfloat16()).flip(0).cumsum(0).flip(0) - exact).abs().max()"
        ),
    ],
    ids=["a floor", "a multiple of a baseline"],
)
def test_a_home_made_check_in_half_precision_gets_its_number_patched(tmp_path, check):
    source = f"""
        import torch, ops
        def test_it():
            x, w = torch.randn(2, 1, 64)
            out, exact = ops.scale(x, w).float(), x * w
            {check}
    """
    result = run(
        tmp_path, source, ops="def scale(x, w):\n    return (x.bfloat16() * 3) * (w.bfloat16() / 3)\n"
    )
    assert (result.cause, result.fix.proven) == ("tolerance", True)


def test_pytorchs_own_test_case(tmp_path):
    source = """
        import torch
        from torch.testing._internal.common_utils import TestCase
        class Test(TestCase):
            def test_it(self):
                x = torch.rand(40)
                self.assertEqual(sum(x), x.sum(), rtol=1e-7, atol=0)
    """
    result = run(tmp_path, source, "Test::test_it")
    assert (result.cause, result.fix.proven) == ("tolerance", True)


def test_a_row_that_torch_never_writes(tmp_path):
    source = """
        import torch
        def doubled(x):
            out = torch.empty(4)
            out[x > 0.05] = 2 * x[x > 0.05]
            return out
        def test_it():
            x = torch.rand(4)
            torch.testing.assert_close(doubled(x), 2 * x)
    """
    assert run(tmp_path, source).headline == "real bug: memory is read before it is written"


def test_a_literal_jax_key_is_a_pin(tmp_path):
    source = """
        import jax
        def test_it():
            assert abs(float(jax.random.uniform(jax.random.PRNGKey(0), (300,)).mean()) - 0.5) < 0.03
    """
    result = run(tmp_path, source)
    assert (result.cause, result.rerun.pinned, result.fix.kind) == ("sampling", True, "more_samples")
    assert 0.02 < result.unpinned_rerun.rate < 0.2


@pytest.mark.parametrize(("guard", "cause"), [("0", "tolerance"), ("2e-5", "approximation")])
def test_jax_gets_margins_perturbations_and_float64_on_the_same_draws(tmp_path, guard, cause):
    source = f"""
        import jax, jax.numpy as jnp, numpy as np
        @jax.jit
        def unit(x):
            return x / jnp.sqrt(x @ x + {guard})
        def test_it():
            x = jax.random.normal(jax.random.key(1), (12,))
            np.testing.assert_allclose(jnp.linalg.norm(unit(x)), 1, rtol={guard} / 10 or 1e-7)
    """
    result = run(tmp_path, source)
    counted = {one.name for one in result.experiments if one.after}
    assert (result.cause, bool(result.margins)) == (cause, True)
    assert counted >= {"nudge", "float64"}


def test_float8_inside_the_code_sets_the_ulp_even_in_inference_mode(tmp_path):
    ops = """
        import torch
        def linear(x, weight):
            return x.to(torch.float8_e4m3fn).float() @ weight
    """
    source = """
        import torch, ops
        @torch.inference_mode()
        def test_it():
            x, weight = torch.randn(4, 32), torch.randn(32, 8)
            expected = x @ weight
            assert (ops.linear(x, weight) - expected).norm() / expected.norm() < 0.034
    """
    result = run(tmp_path, source, ops=ops)
    assert (result.cause, result.distances.dtype, result.fix.proven) == ("tolerance", "float8_e4m3fn", True)


@pytest.mark.parametrize(
    "total",
    [
        "jax.lax.scan(lambda carry, row: (carry + row, None), jnp.zeros_like(rows[0]), rows)",
        "jax.ops.segment_sum(rows, jnp.zeros(64, int), 1)",
        "jnp.zeros_like(rows[:1]).at[jnp.zeros(64, int)].add(rows)",
    ],
    ids=["scan", "segments", "scatter"],
)
def test_a_jitted_bfloat16_sum_is_a_bug(tmp_path, total):
    ops = f"""
        import jax, jax.numpy as jnp
        @jax.jit
        def total(rows):
            return {total}[0]
    """
    source = """
        import jax.numpy as jnp, numpy as np, ops
        def test_it():
            rows = np.random.rand(64, 8).astype(jnp.bfloat16)
            np.testing.assert_allclose(np.float32(ops.total(rows)), np.float32(rows).sum(0), rtol=2e-2)
    """
    assert "adds 64 terms in bfloat16" in run(tmp_path, source, ops=ops).explanation
