"""From an uploaded file's references, memos and rates to what an analyst can cite."""

import csv
import hashlib
import io
import re
import subprocess

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.app.access.staff import audited
from tests.app.harness import refusal

FIRST, SECOND, THIRD = ("0x" + hashlib.sha256(bytes([n])).hexdigest() for n in range(3))
MEMO = "=cmd() <b>Rent</b>"
EDGES = f"""\
tx_hash,source,target,amount,currency,time,Memo
{FIRST},ID-a,ID,100,EUR,2026-03-01T10:00:00.250Z,{MEMO}
{SECOND},ID-b,ID,7,XAU,2026-03-02T10:00:00Z,
{THIRD},ID,ID-c,40,USD,2026-03-03T10:00:00Z,Wages
,ID-c,ID,5,USD,2026-03-04T10:00:00Z,
"""


def upload(service, node_id, edges=EDGES, rate=None):
    files, options = {"edges": edges.replace("ID", node_id).encode()}, {"queue_share": "1"}
    if rate:
        files["rates"], options["asset"] = (
            f"asset,date,rate\nEUR,2026-03-01,{rate}\n".encode(),
            "USD",
        )
    return service.admin.score(files=files, data=options)


@pytest.fixture(scope="module")
def converted(service):
    return upload(service, "cited", rate=1.25)


def test_the_api_and_the_files_cite_each_transfer(service, converted, team):
    url = f"{converted}/transfers?id=cited"
    fields = ("reference", "attributes", "amount", "original_amount", "original_asset")
    items = team.ada.get(f"{url}&direction=in").json()["items"]
    assert [tuple(item[name] for name in fields) for item in items] == [
        (FIRST, {"Memo": MEMO}, 125, 100, "EUR"),
        (None, {}, 5, 5, "USD"),
        (SECOND, {}, None, 7, "XAU"),
    ]
    assert "direction=in" in refusal(team.ada.get(url), 422)

    assert team.ada.get(f"{url}&format=csv&sort=time").text.splitlines() == [
        "reference,direction,source,target,amount,asset,original_amount,original_asset,time,"
        "attributes.Memo",
        f"{FIRST},in,cited-a,cited,125,USD,100,EUR,2026-03-01 10:00:00.250 UTC,'{MEMO}",
        f"{SECOND},in,cited-b,cited,,USD,7,XAU,2026-03-02 10:00:00 UTC,",
        f"{THIRD},out,cited,cited-c,40,USD,40,USD,2026-03-03 10:00:00 UTC,Wages",
        ",in,cited-c,cited,5,USD,5,USD,2026-03-04 10:00:00 UTC,",
    ]
    workbook = team.ada.get(f"{url}&format=xlsx&direction=in").content
    sheet = openpyxl.load_workbook(io.BytesIO(workbook)).active
    assert [cell.value for cell in sheet["A"]] == ["reference", FIRST, None, SECOND]
    assert (sheet["E2"].value, sheet["J2"].value, sheet["J2"].data_type) == (125, MEMO, "s")
    nothing = team.ada.get(f"{url}-a&format=csv&direction=in").text
    assert [len(row) for row in csv.reader(io.StringIO(nothing))] == [10]
    exports = audited(service, converted.rpartition("/")[2], "batch.export")
    assert exports == [(team.ada.name, "batch.export")] * 3


@pytest.mark.slow
def test_a_hash_is_copied_whole_from_the_page_and_from_its_print(converted, sign_in, need):
    page = sign_in("analyst")
    page.goto(f"{converted.removeprefix('/v1')}/node?id=cited")
    received = page.locator(".transfers-in")
    expect(received.locator("header")).to_contain_text("1 transfer of unknown amount in USD")
    amounts = received.locator("tbody td:nth-child(3)").all_inner_texts()
    assert amounts == ["125.00 USD\nfrom 100.00 EUR", "5.00 USD", "7.00 XAU\nno rate"]
    expect(received.locator(".details")).to_contain_text([f"Memo {MEMO}", SECOND])
    page.get_by_role("button", name=f"Copy {FIRST}").click()
    assert page.evaluate("navigator.clipboard.readText()") == FIRST
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert re.findall(r"0x\w+", download.value.path().read_text()) == [FIRST, SECOND, THIRD]
    expect(page.locator(".resting-places")).to_contain_text(FIRST, timeout=60_000)
    command = [need("pdftotext"), "-", "-"]
    printed = subprocess.run(command, input=page.pdf(), capture_output=True, check=True).stdout
    # Its traces come first, and cite two of them.
    assert re.findall(r"0x\w+", printed.decode()) == [THIRD, FIRST, FIRST, SECOND, THIRD]


@pytest.mark.slow
def test_only_another_reference_makes_a_decided_transfer_new(service, team, decide):
    def alert_of(node_id, **how):
        alerts = service.admin.alerts(upload(service, node_id, **how))
        return next(alert for alert in alerts if alert["id"] == node_id)

    bare = re.sub(r"(?m)^\w*,|,[^,\n]*$", "", EDGES)
    decide(team.ada, alert_of("recited", rate=1.25), "close").raise_for_status()
    assert alert_of("recited", rate=1.3)["already_decided"]
    assert alert_of("recited", edges=bare)["already_decided"]
    assert not alert_of("recited", edges=EDGES.replace(FIRST, THIRD))["already_decided"]

    decide(team.ada, alert_of("uncited", edges=bare), "close").raise_for_status()
    assert alert_of("uncited", rate=1.25)["already_decided"]
