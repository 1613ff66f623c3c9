import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.app.harness import refusal

pytestmark = pytest.mark.sqlite_only


def test_every_api_route_names_an_unknown_parameter_and_those_that_it_takes(idle_service):
    client = idle_service.admin
    paths = client.get("/openapi.json").json()["paths"]
    for path in filter(lambda path: path.startswith("/v1"), paths):
        for method, operation in paths[path].items():
            url = re.sub(r"{\w+}", "999999", path)
            detail = refusal(client.request(method, url, params={"sinse": ""}), 422)
            taken = [p["name"] for p in operation.get("parameters", ()) if p["in"] == "query"]
            assert "'sinse'" in detail and f"takes {', '.join(taken) or 'none'}" in detail


def test_a_parameter_with_one_value_cannot_be_repeated(idle_service):
    assert "'limit' is repeated" in refusal(
        idle_service.admin.get("/v1/audit?limit=1&limit=2"), 422
    )


def test_pages_and_probes_overlook_what_a_link_or_a_monitor_adds(idle_service):
    for url in ("/alerts", "/batches", "/audit", "/healthz"):
        assert idle_service.admin.get(url, params={"utm_source": "mail"}).status_code == 200


def test_a_new_service_checks_many_first_requests_at_once(new_service):
    client = new_service.start("--no-worker").admin
    urls = ["/v1/audit?limit=1", "/v1/alerts?limit=1", "/v1/batches?limit=1", "/openapi.json"] * 4
    with ThreadPoolExecutor(len(urls)) as pool:
        assert {answer.status_code for answer in pool.map(client.get, urls)} == {200}


def test_a_date_that_is_empty_or_a_number_is_refused(idle_service):
    for url in ("/v1/alerts?opened_until=", "/v1/cases?reported_from=0"):
        assert "takes a date" in refusal(idle_service.admin.get(url), 422)
