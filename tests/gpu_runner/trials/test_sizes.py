import pytest

from tests.support.trials import Project


@pytest.mark.parametrize(
    "check", ["numpy.testing.assert_allclose(1 + error, 1, rtol=0, atol=1e-9)", "assert error < 1e-9"]
)
def test_a_fault_keeps_its_largest_error_though_only_its_first_failures_send_a_text(tmp_path, check):
    source = f"""
        import numpy

        def test_it():
            error = 0.75 if seed() == 20 else 0.25
            {check}
    """
    [group] = Project(tmp_path, source).by_seed(30).groups

    assert group.largest["absolute"] == pytest.approx(0.75)
