import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sigjax.data.cores import in_threads


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_results_keep_their_order_and_blas_gets_its_threads_back():
    def nested(number):
        return sum(in_threads(np.square, range(number)))

    with threadpool_limits(2, "blas"):
        before = blas_threads()
        assert in_threads(nested, range(6)) == [0, 0, 1, 5, 14, 30]
        with pytest.raises(ZeroDivisionError):
            in_threads(lambda number: 1 / number, [1, 0, 2])
        assert blas_threads() == before
