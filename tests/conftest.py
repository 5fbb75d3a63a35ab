import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

COURSE_FILES = Path(__file__).parents[2] / "shared" / "data"


def pytest_collection_modifyitems(items):
    """These two files compile for long. Near the end, they would leave the other worker idle."""
    items.sort(key=lambda item: item.path.stem not in ("test_tuned_kernels", "test_tuned_linear"))


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Tests neither trust nor touch the user's cache. Parallel test processes share this one."""
    base = tmp_path_factory.getbasetemp()
    root = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FITBENCH_CACHE", str(root / "cache"))
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_thread_for_each_worker():
    """BLAS's threads spin as they wait, so pools that share cores can be many times slower."""
    with threadpool_limits(1 if "PYTEST_XDIST_WORKER" in os.environ else None):
        yield


@pytest.fixture
def course_file():
    def find(name):
        if not (COURSE_FILES / name).exists():
            pytest.skip(f"the course file {name} is not ours to ship, and is absent")
        return COURSE_FILES / name

    return find
