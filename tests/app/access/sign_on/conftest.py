import json
from contextlib import closing

import pytest

from sinktrace.app.operations.restore import restore
from tests.app.access.sign_on.provider import ROLES, MockProvider
from tests.app.harness import Service
from tests.fixtures.homes import ARCHIVES, unpack
from tests.servers import free_ports


@pytest.fixture(scope="session")
def upgraded_bank(backend, tmp_path_factory):
    """A service of the first release, with its people and alerts, that has turned sign-on on."""
    folder, provider, [port] = tmp_path_factory.mktemp("bank"), MockProvider(), free_ports(1)
    # The provider is at localhost, so a browser takes the two for different sites.
    public_url = f"http://127.0.0.1:{port}"
    client = provider.register(public_url)
    settings = {f"oidc_{name}": client[name] for name in ("client_id", "client_secret")}
    settings |= {"oidc_issuer": provider.issuer, "oidc_roles": json.dumps(ROLES)}
    with closing(Service(folder, public_url=public_url, **settings)) as service:
        unpack(ARCHIVES[0], folder / "saved")
        restore(service.context, folder / "saved" / "backup")
        service.provider = provider
        provider.stop()
        service.start("--no-worker", "--port", str(port))
        provider.start()
        yield service
    provider.stop()


@pytest.fixture
def bank(upgraded_bank):
    yield upgraded_bank
    upgraded_bank.provider.mend()
