import pytest

from tests.graphs import short_training


@pytest.fixture(scope="module", autouse=True)
def _short_training():
    with short_training():
        yield
