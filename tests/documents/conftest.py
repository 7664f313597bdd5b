import pytest

import sigjax


@pytest.fixture(scope="package")
def own():
    """Seven synthetic signatures of one writer."""
    return sigjax.synthetic_signatures(1, 7, 0, size=(250, 500)).images


@pytest.fixture(scope="package")
def stranger():
    return sigjax.synthetic_signatures(1, 1, 0, seed=5, size=(250, 500)).images[0]
