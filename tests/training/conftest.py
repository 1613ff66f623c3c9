import pytest

from tests.graphs import short_training


@pytest.fixture(scope="module", autouse=True)
def _short_training(bundle_dir):
    """The shared bundle is asked for so that it is trained first, and in full."""
    with short_training():
        yield
