import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from sigjax.kernels.expansion import Kernel
from sigjax.kernels.rows import Rows
from sigjax.kernels.svm.gram import Grams


def test_each_working_set_gets_its_own_matrix_whatever_came_before():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1100, 512), np.float32)
    grams, expected = Grams(Kernel(1 / 512), Rows.of(x)), rbf_kernel(x)
    for count, size, reordered in [(1000, 1024, 1), (900, 1024, 1), (700, 1024, 0), (200, 256, 1)]:
        members = rng.permutation(1100)[:count]
        if reordered:
            members, drawn = grams.known_first(members), members
            assert sorted(members) == sorted(drawn)
        found = np.asarray(grams.of(members, size))[:count, :count]
        np.testing.assert_allclose(found, expected[np.ix_(members, members)], atol=1e-5)
