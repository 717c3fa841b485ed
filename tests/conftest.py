import numpy as np
import pytest
from hypothesis import settings
from simulate import logistic_data
from threadpoolctl import threadpool_limits

from mislogit._core import simd

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="module")
def _quiet_baselines(request):
    """BLAS's threads make the small products of the NumPy baselines slower, not faster."""
    with threadpool_limits(None if "test_threads" in request.module.__name__ else 1):
        yield


@pytest.fixture(params=simd.available())
def simd_path(request):
    """Runs a test once on each instruction set that this processor has."""
    best = simd.active()
    simd.use(request.param)
    yield request.param
    simd.use(best)


@pytest.fixture
def small():
    """Predictors, the same with a column of ones, and a response."""
    data = logistic_data(300, 4, intercept=-0.5, seed=1)
    return data["X"], np.c_[np.ones(300), data["X"]], data["y"]
