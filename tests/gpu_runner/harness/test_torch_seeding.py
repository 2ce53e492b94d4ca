import pytest

from tests.support.trials import LIBRARIES_PYTHON, Project, counts

pytestmark = pytest.mark.libraries

TORCH = """
    import torch

    @pytest.fixture(scope="module")
    def model():
        return torch.nn.Linear(2, 2)

    def test_free(model):
        own = torch.Generator()
        own.seed()
        assert isinstance(torch.default_generator, torch.Generator)
        see(torch.rand(1), torch.rand(1, generator=own), torch.initial_seed())

    def test_pinned():
        with torch.random.fork_rng():
            torch.manual_seed(0)
            see(torch.rand(1), torch.rand(1, generator=torch.Generator().manual_seed(0)))
    """


def test_torch_is_seeded_and_replays(tmp_path):
    project = Project(tmp_path, TORCH)
    assert counts(project.rerun([*range(8), 0], "test_free", python=LIBRARIES_PYTHON)) == (9, 0, 0)
    assert [seed for *_, seed in project.seen] == [*range(8), 0]
    assert len({value for first, second, _ in project.seen for value in first + second}) == 16


def test_torchs_pins_are_noticed_and_lifted(tmp_path):
    project = Project(tmp_path, TORCH)
    assert project.rerun(6, "test_pinned", python=LIBRARIES_PYTHON).pinned
    assert len({first[0] for first, _ in project.seen}) == 1
    assert not project.rerun(6, "test_pinned", python=LIBRARIES_PYTHON, unpin=True).pinned
    assert len({first[0] for first, second in project.seen if first == second}) == 6


def test_a_gpus_generators_are_seeded_before_and_after_cuda_starts(tmp_path):
    # PyTorch's own queue and seeding, with a CPU generator in the device's place.
    source = """
        import sys, torch

        def test_it():
            seeding, device = sys.modules["_numflake_harness.seeding.for_torch"], torch.Generator()
            seeding.has_gpu = torch.backends.cuda.is_built = lambda: True
            torch.cuda.default_generators, torch.cuda.random.device_count = (device,), lambda: 1
            seed_all = seeding.default_seeder(torch)
            seed_all(5)
            for queued in filter(None, torch.cuda._lazy_seed_tracker.get_calls()):
                queued[0]()
            see(device.initial_seed())
            torch.cuda.is_initialized = lambda: True
            seed_all(6)
            see(device.initial_seed(), torch.initial_seed())
            torch.cuda.default_generators = ()
    """
    project = Project(tmp_path, source)
    result = project.rerun(1, python=LIBRARIES_PYTHON)
    assert counts(result) == (1, 0, 0), result.error
    assert project.seen == [[5], [6, 6]]
