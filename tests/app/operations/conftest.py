from contextlib import closing

import pytest

from tests.app.harness import Service
from tests.fixtures.homes import ARCHIVES, unpack


@pytest.fixture
def used_service(tmp_path):
    """A service on SQLite and files, not started, with a done, a failed and a queued batch."""
    recorded = unpack(ARCHIVES[0], tmp_path)
    with closing(Service(tmp_path, database_url="")) as service:
        service.recorded = recorded
        yield service
