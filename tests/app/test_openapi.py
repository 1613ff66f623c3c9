"""schemathesis, seeded, against the running service and its own description."""

import subprocess
import sys
from pathlib import Path

import pytest

from sinktrace.app.operations.restore import restore
from tests.fixtures.homes import ARCHIVES, unpack

SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")
_SETTINGS = """
seed = 7
workers = 1
request-timeout = 60
suppress-health-check = ["all"]
generation.database = "none"
generation.max-examples = 5
# A request can fit the description and still be refused, as with a file that is not a table.
checks.positive_data_acceptance.enabled = false
"""


@pytest.fixture
def check(new_service, tmp_path):
    recorded = unpack(ARCHIVES[-1], tmp_path / "saved")
    restore(new_service.context, tmp_path / "saved" / "backup")
    service = new_service.start("--no-worker")

    def check(parameters, *options):
        lines = (f'parameters."{name}" = {value!r}\n' for name, value in parameters.items())
        (tmp_path / "schemathesis.toml").write_text(_SETTINGS + "".join(lines))
        key = f"Authorization: {service.client().headers['Authorization']}"
        command = [SCHEMATHESIS, "run", f"{service.address}/openapi.json", "-H", key, *options]
        result = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    return check, recorded


@pytest.mark.slow
def test_no_request_fails_the_service_or_gets_an_undescribed_answer(check, request):
    check, recorded = check
    real = {
        "path.batch_id": recorded["done"].rpartition("/")[2],
        "path.version": recorded["model"],
        "path.number": 1,
        "path.name": "main",
        "path.webhook_id": recorded["webhook"]["path"].rpartition("/")[2],
        "path.person": recorded["person"][0],
    }
    check(real, "--phases", "examples,fuzzing", "--exclude-operation-id", "delete_batch")
    if request.config.getoption("thorough"):
        check({}, "--phases", "coverage")
