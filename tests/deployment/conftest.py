import pytest

from tests.deployment.installing import build_wheel, copy_checkout, install


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("checkout"))


@pytest.fixture(scope="session")
def image(tmp_path_factory, checkout):
    """The environment that the Dockerfile would install."""
    wheel = build_wheel(checkout, tmp_path_factory.mktemp("source"))
    return install(wheel, tmp_path_factory.mktemp("image"))
