"""The adapter against CuPy's own Python code. Only the calls that need a device are replaced."""

from tests.support.instruments import instruments_for
from tests.support.system import needs_module
from tests.support.trials import Project, counts

pytestmark = needs_module("cupy")
WITHOUT_A_DEVICE = """
    import types
    import cupy, cupy_backends.cuda.libs, numpy

    class CuRand:
        def __getattr__(self, name):
            return lambda *args: 0

    cupy_backends.cuda.libs.curand = CuRand()
    cupy.cuda.Device = lambda: types.SimpleNamespace(id=0)

    def on_host(shape, dtype, *_, **__):
        return numpy.ones(shape, dtype)

    cupy._creation.basic.cupy = types.SimpleNamespace(ndarray=on_host, empty=cupy.empty)
"""
DRAWS = """
    import cupy

    def test_free():
        see(cupy.random.get_random_state()._get_seed(1), cupy.random.RandomState()._get_seed(1))

    def test_pinned():
        cupy.random.seed(7)
        see(cupy.random.get_random_state()._get_seed(1))
"""


def test_cupys_generators_follow_the_seed(tmp_path):
    project = Project(tmp_path, DRAWS, conftest=WITHOUT_A_DEVICE)

    assert counts(project.rerun([0, 1, 2, 1, 0], "test_free")) == (5, 0, 0)
    assert project.seen == project.seen[::-1]
    assert len({value for pair in project.seen for value in pair}) == 6


def test_cupys_pin_is_noticed_and_lifted(tmp_path):
    project = Project(tmp_path, DRAWS, conftest=WITHOUT_A_DEVICE)

    assert project.rerun(6, "test_pinned").pinned and project.seen == [[7]] * 6
    assert not project.rerun(6, "test_pinned", unpin=True).pinned
    assert len({value for (value,) in project.seen}) == 6


def test_cupys_fresh_memory_is_filled_under_any_name(tmp_path):
    source = """
        import cupy, numpy
        from cupy import empty

        def test_it():
            see(*(str(fresh[0]) for fresh in (empty(2, "f4"), cupy.empty_like(numpy.ones(2), order="C"))))
    """
    project = Project(tmp_path, source, conftest=WITHOUT_A_DEVICE)
    with instruments_for(project.subject()) as instruments:
        plan = [{"kind": "fill", "pattern": pattern} for pattern in ("", "nan")]
        instruments.observe([0, 0], 1, plan, mode="fill")

    assert project.seen[-2:] == [["0.0", "0.0"], ["nan", "nan"]]
