import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def _one_blas_thread():
    """The matrices are small, and BLAS threads that compete with other tests mostly wait."""
    with threadpool_limits(1, user_api="blas"):
        yield
