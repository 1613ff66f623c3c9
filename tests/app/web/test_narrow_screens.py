"""Every page on a phone, in Chromium."""

import re
import secrets

import pytest

from sinktrace.app.api import PAGE_ROUTERS
from sinktrace.app.kit.database import now
from tests.app.harness import eventually
from tests.app.reviewing import CONFIRM, queue_alerts, review

pytestmark = pytest.mark.sqlite_only

WIDTH, HEIGHT = 390, 844
FRAGMENTS = {"/batches/{batch_id}/node/reasons", "/batches/{batch_id}/node/transfers"}
FRAGMENTS |= {
    "/trace/summary",
    "/screenings",
    "/ledgers/{name}/screening",
    "/batches/{batch_id}/screening",
}
# The shared service may call no host. The first has its own test. The others show no new page.
ELSEWHERE = {"/webhooks/{webhook_id}", "/sign-on", "/sign-on/callback"}
PAGES = {
    route.path for router in PAGE_ROUTERS for route in router.routes if "GET" in route.methods
} - (FRAGMENTS | ELSEWHERE)


def test_no_page_scrolls_sideways_or_is_mostly_menu(service, default_model, batch_dir, sign_in):
    client, prefix = service.admin, "an_id_as_long_as_an_ethereum_address_"
    header, *rows = (batch_dir / "edges.csv").read_text().splitlines()
    edges = "\n".join([header, *(prefix + row.replace(",", f",{prefix}", 1) for row in rows)])
    name = f"{'a_long_name' * 8}.csv"
    done = client.score(files={"edges": (name, edges.encode())})
    failed = client.submit(files={"edges": (name, b"Von,An\n1,2\n")})
    (node_id, decided), (_, alert), *_ = queue_alerts(service, done).items()
    review(service, decided, CONFIRM)
    outside = client.get(f"{done}/scores").text.splitlines()[-1].split(",")[1]
    clearance = {"id": outside, "reason": "A known party.", "until": str(now().date())}
    client.post("/v1/clearances", json=clearance).raise_for_status()
    training = client.post("/v1/trainings", files={"edges": (name, b"Von,An\n1,2\n")})
    ledger = client.post("/v1/ledgers", json={"name": secrets.token_hex(32)}).json()["name"]
    posted = {"files": {"edges": (name, edges.encode())}, "data": {"ledger": ledger}}
    load = client.post("/v1/loads", **posted).raise_for_status().json()["id"]
    daily = client.submit(**posted)
    watchlist = {"name": secrets.token_hex(32), "kind": "services"}
    client.post(
        "/v1/watchlists", files={"watchlist": outside.encode()}, data=watchlist
    ).raise_for_status()
    eventually(service.is_idle)

    real = {"batch_id": done.rpartition("/")[2], "number": alert, "version": default_model}
    real["training_id"] = training.raise_for_status().json()["id"]
    real |= {"name": ledger, "load_id": load, "watchlist": watchlist["name"]}
    real["case"] = client.get(f"/v1/alerts/{decided}").json()["case"]
    paths = (path.replace("/cases/{number}", "/cases/{case}") for path in PAGES)
    addresses = [
        re.sub("(/node|}/account)$", rf"\1?id={outside}", path).format(**real) for path in paths
    ]
    queue = f"{done.removeprefix('/v1')}/queue"
    addresses += [failed.removeprefix("/v1"), f"/alerts/{decided}", f"{queue}?part=overflow"]
    addresses += [f"/alerts?q={outside}", f"/audit?account={node_id}", daily.removeprefix("/v1")]
    addresses += [f"/trace?ledger={ledger}&id={node_id}"]
    page, faults = sign_in("admin"), {}
    page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
    for address in addresses:
        assert page.goto(address).ok, address
        page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
        width = page.evaluate("document.documentElement.scrollWidth")
        # A case's print view has no menu.
        menu = (
            0 if address.endswith("/print") else page.locator("header.top").bounding_box()["height"]
        )
        if width > WIDTH or menu > HEIGHT / 7:
            faults[address] = width, menu
    client.delete(f"/v1/watchlists/{watchlist['name']}").raise_for_status()
    assert faults == {}
