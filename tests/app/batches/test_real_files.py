import json

import pytest

from tests.app.harness import run

LEDGER_COLUMNS = ["source=Auftraggeber", "target=Empfänger", "amount=Betrag", "time=Buchungstag"]
EXPORTS = {
    "bank-ledger.csv": LEDGER_COLUMNS,
    "bitcoin-etl-transactions.jsonl": [],
    "ethereum-etl-transactions.csv": [],
    "etherscan-internal.csv": [],
    "etherscan-transactions.csv": [],
}


def test_every_export_is_covered(datasets):
    assert {path.name for path in (datasets / "exports").glob("*.*")} == set(EXPORTS)


@pytest.mark.parametrize(("name", "columns"), EXPORTS.items(), ids=EXPORTS)
def test_the_api_reads_an_export_as_the_command_line_does(service, datasets, name, columns):
    path = datasets / "exports" / name
    options = [f"--column={column}" for column in columns]
    inspected = run(service.home, "inspect", "--edges", path, "--json", *options)
    assert inspected.returncode == 0, inspected.stderr
    expected = json.loads(inspected.stdout.replace(f"{path.parent}/", ""))
    batch = service.admin.score(
        files={"edges": (name, path.read_bytes())}, data={"column": columns}
    )
    assert service.admin.get(f"{batch}/report").json() == expected
    assert service.admin.get(f"{batch}/queue").json()["nodes"] == expected["nodes"]
