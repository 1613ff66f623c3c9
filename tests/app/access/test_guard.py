import pytest
from fastapi.routing import iter_route_contexts

from sinktrace.app.api import create_app
from sinktrace.app.kit.roles import STAFF_ROLES, Role
from tests.app.access.staff import hire, signed_in
from tests.app.harness import refusal
from tests.app.reviewing import command

ANYBODY = "anybody"
SUPERVISORS = "admin supervisor"
REVIEWERS = f"{SUPERVISORS} analyst"
EXAMINERS = f"{SUPERVISORS} auditor"
STAFF = f"{REVIEWERS} auditor"
SUBMITTERS = f"{REVIEWERS} submitter"
READERS = f"{STAFF} submitter"
ALLOWED = {
    "GET /": ANYBODY,
    "GET /sign-in": ANYBODY,
    "POST /sign-in": ANYBODY,
    "GET /sign-in/link": ANYBODY,
    "POST /sign-in/link": ANYBODY,
    "GET /sign-on": ANYBODY,
    "GET /sign-on/callback": ANYBODY,
    "GET /healthz": ANYBODY,
    "GET /readyz": ANYBODY,
    "GET /docs": ANYBODY,
    "GET /openapi.json": ANYBODY,
    "GET /v1/batches": READERS,
    "GET /v1/batches/{batch_id}": READERS,
    "GET /v1/batches/{batch_id}/columns": READERS,
    "GET /v1/batches/{batch_id}/queue": READERS,
    "GET /v1/batches/{batch_id}/overflow": READERS,
    "GET /v1/batches/{batch_id}/scores": READERS,
    "GET /v1/batches/{batch_id}/node": READERS,
    "GET /v1/batches/{batch_id}/report": READERS,
    "GET /v1/batches/{batch_id}/set-aside": READERS,
    "GET /v1/batches/{batch_id}/explanation": READERS,
    "GET /v1/batches/{batch_id}/restore": READERS,
    "POST /v1/batches/{batch_id}/restore": READERS,
    "GET /batches": READERS,
    "GET /batches/{batch_id}": READERS,
    "GET /v1/rates": READERS,
    "GET /v1/rates/{table}": READERS,
    "GET /v1/rates/{table}/file": READERS,
    "GET /rates": READERS,
    "POST /v1/batches": SUBMITTERS,
    "POST /v1/batches/{batch_id}/resubmit": SUBMITTERS,
    "POST /batches/{batch_id}/resubmit": SUBMITTERS,
    "GET /v1/events": STAFF,
    "GET /v1/cases": STAFF,
    "GET /cases": STAFF,
    "GET /v1/cases/{number}/scheme": STAFF,
    "GET /v1/cases/{number}": STAFF,
    "GET /cases/{number}": STAFF,
    "GET /v1/cases/{number}/narrative": STAFF,
    "GET /v1/cases/{number}/file": STAFF,
    "GET /cases/{number}/narrative": STAFF,
    "GET /cases/{number}/print": STAFF,
    "GET /v1/alerts": STAFF,
    "GET /v1/alerts/{number}": STAFF,
    "GET /v1/batches/{batch_id}/transfers": STAFF,
    "GET /v1/batches/{batch_id}/trail": STAFF,
    "GET /v1/batches/{batch_id}/sink-paths": STAFF,
    "GET /v1/batches/{batch_id}/related-alerts": STAFF,
    "GET /v1/clearances": STAFF,
    "GET /v1/alerts/{number}/hits": STAFF,
    "GET /v1/watchlists": STAFF,
    "GET /v1/watchlists/{watchlist}": STAFF,
    "GET /v1/watchlists/{watchlist}/parties": STAFF,
    "GET /v1/trace": STAFF,
    "GET /v1/screenings/{screening_id}": STAFF,
    "GET /v1/screenings/{screening_id}/exposure": STAFF,
    "GET /v1/ledgers/{name}/screening": STAFF,
    "GET /v1/batches/{batch_id}/screening": STAFF,
    "GET /watchlists": STAFF,
    "GET /watchlists/{watchlist}": STAFF,
    "GET /trace": STAFF,
    "GET /trace/summary": STAFF,
    "GET /screenings": STAFF,
    "GET /ledgers/{name}/screening": STAFF,
    "GET /batches/{batch_id}/screening": STAFF,
    "GET /v1/ledgers": STAFF,
    "GET /v1/ledgers/{name}": STAFF,
    "GET /v1/ledgers/{name}/uploads": STAFF,
    "GET /v1/ledgers/{name}/uploads/{number}/repeats": STAFF,
    "GET /v1/loads": STAFF,
    "GET /v1/loads/{load_id}": STAFF,
    "GET /ledgers": STAFF,
    "GET /ledgers/{name}": STAFF,
    "GET /loads/{load_id}": STAFF,
    "GET /v1/ledgers/{name}/account": STAFF,
    "GET /v1/models": STAFF,
    "GET /v1/models/{version}": STAFF,
    "GET /v1/models/{version}/report": STAFF,
    "GET /v1/retrainings": STAFF,
    "GET /v1/retrainings/{retraining_id}": STAFF,
    "GET /v1/health": STAFF,
    "GET /v1/health/{batch_id}": STAFF,
    "GET /v1/health/{batch_id}/sample": STAFF,
    "GET /alerts": STAFF,
    "GET /alerts/{number}": STAFF,
    "GET /batches/{batch_id}/queue": STAFF,
    "GET /batches/{batch_id}/node": STAFF,
    "GET /batches/{batch_id}/node/reasons": STAFF,
    "GET /batches/{batch_id}/node/transfers": STAFF,
    "GET /batches/{batch_id}/restore": STAFF,
    "POST /batches/{batch_id}/restore": STAFF,
    "GET /clearances": STAFF,
    "GET /ledgers/{name}/account": STAFF,
    "GET /models": STAFF,
    "GET /models/{version}": STAFF,
    "GET /health": STAFF,
    "GET /health/{batch_id}": STAFF,
    "GET /account": STAFF,
    "POST /account": STAFF,
    "POST /v1/batches/{batch_id}/cancel": REVIEWERS,
    "POST /v1/batches/{batch_id}/explanation": REVIEWERS,
    "POST /v1/alerts": REVIEWERS,
    "POST /v1/batches/{batch_id}/screening": REVIEWERS,
    "POST /batches/{batch_id}/screening": REVIEWERS,
    "POST /v1/cases/next": REVIEWERS,
    "PUT /v1/cases/{number}/assignee": REVIEWERS,
    "POST /v1/cases/{number}/comments": REVIEWERS,
    "POST /v1/cases/{number}/decisions": REVIEWERS,
    "POST /v1/cases/{number}/split": REVIEWERS,
    "POST /v1/cases/{number}/merge": REVIEWERS,
    "POST /cases/next": REVIEWERS,
    "POST /cases/{number}/assignee": REVIEWERS,
    "POST /cases/{number}/comments": REVIEWERS,
    "POST /cases/{number}/decisions": REVIEWERS,
    "POST /cases/{number}/split": REVIEWERS,
    "POST /cases/{number}/merge": REVIEWERS,
    "POST /v1/cases/{number}/narrative": REVIEWERS,
    "POST /v1/cases/{number}/report": REVIEWERS,
    "POST /v1/cases/{number}/close": REVIEWERS,
    "POST /cases/{number}/narrative": REVIEWERS,
    "POST /cases/{number}/report": REVIEWERS,
    "POST /cases/{number}/close": REVIEWERS,
    "POST /v1/cases/{number}/reopen": SUPERVISORS,
    "POST /cases/{number}/reopen": SUPERVISORS,
    "POST /v1/alerts/next": REVIEWERS,
    "PUT /v1/alerts/{number}/assignee": REVIEWERS,
    "POST /v1/alerts/{number}/comments": REVIEWERS,
    "POST /v1/alerts/{number}/decisions": REVIEWERS,
    "POST /batches/{batch_id}/cancel": REVIEWERS,
    "POST /batches/{batch_id}/node": REVIEWERS,
    "POST /batches/{batch_id}/node/reasons": REVIEWERS,
    "POST /alerts/next": REVIEWERS,
    "POST /alerts/{number}/assignee": REVIEWERS,
    "POST /alerts/{number}/comments": REVIEWERS,
    "POST /alerts/{number}/decisions": REVIEWERS,
    "DELETE /v1/batches/{batch_id}": SUPERVISORS,
    "POST /v1/batches/{batch_id}/replay": SUPERVISORS,
    "POST /v1/clearances": SUPERVISORS,
    "POST /v1/clearances/{number}/end": SUPERVISORS,
    "POST /v1/health/{batch_id}/sample": SUPERVISORS,
    "POST /batches/{batch_id}/delete": SUPERVISORS,
    "POST /batches/{batch_id}/replay": SUPERVISORS,
    "POST /alerts/{number}/clearance": SUPERVISORS,
    "POST /clearances": SUPERVISORS,
    "POST /clearances/{number}/end": SUPERVISORS,
    "POST /health/{batch_id}/sample": SUPERVISORS,
    "POST /v1/ledgers": SUPERVISORS,
    "POST /v1/ledgers/{name}/uploads/{number}/withdraw": SUPERVISORS,
    "POST /v1/loads": SUPERVISORS,
    "POST /v1/loads/{load_id}/resubmit": SUPERVISORS,
    "POST /v1/loads/{load_id}/cancel": SUPERVISORS,
    "DELETE /v1/loads/{load_id}": SUPERVISORS,
    "POST /ledgers": SUPERVISORS,
    "POST /ledgers/{name}/uploads/{number}/withdraw": SUPERVISORS,
    "POST /loads/{load_id}/resubmit": SUPERVISORS,
    "POST /loads/{load_id}/cancel": SUPERVISORS,
    "POST /loads/{load_id}/delete": SUPERVISORS,
    "POST /v1/watchlists": SUPERVISORS,
    "PUT /v1/ledgers/{name}/screening": SUPERVISORS,
    "POST /ledgers/{name}/screening": SUPERVISORS,
    "PUT /v1/watchlists/{watchlist}/thresholds": SUPERVISORS,
    "DELETE /v1/watchlists/{watchlist}": SUPERVISORS,
    "POST /watchlists": SUPERVISORS,
    "POST /watchlists/{watchlist}/thresholds": SUPERVISORS,
    "POST /watchlists/{watchlist}/retire": SUPERVISORS,
    "POST /v1/rates": SUPERVISORS,
    "DELETE /v1/rates/{table}": SUPERVISORS,
    "POST /rates": SUPERVISORS,
    "POST /rates/{table}/delete": SUPERVISORS,
    "GET /v1/audit": EXAMINERS,
    "GET /v1/audit/verify": EXAMINERS,
    "GET /v1/batches/{batch_id}/replay": EXAMINERS,
    "GET /audit": EXAMINERS,
    "GET /v1/overview": EXAMINERS,
    "GET /overview": EXAMINERS,
    "GET /audit/verify": EXAMINERS,
    "GET /v1/people": "admin auditor",
    "GET /v1/identities": "admin auditor",
    "GET /v1/keys": "admin auditor",
    "GET /people": "admin auditor",
    "GET /metrics": "admin auditor monitor",
    "POST /v1/models/{version}/promote": "admin",
    "POST /v1/models/{version}/rollback": "admin",
    "GET /v1/webhooks": "admin",
    "POST /v1/webhooks": "admin",
    "GET /v1/webhooks/{webhook_id}": "admin",
    "PUT /v1/webhooks/{webhook_id}": "admin",
    "DELETE /v1/webhooks/{webhook_id}": "admin",
    "POST /v1/webhooks/{webhook_id}/rotate": "admin",
    "POST /v1/webhooks/{webhook_id}/pause": "admin",
    "POST /v1/webhooks/{webhook_id}/resume": "admin",
    "POST /v1/webhooks/{webhook_id}/test": "admin",
    "POST /v1/webhooks/{webhook_id}/deliveries/{event_id}/resend": "admin",
    "GET /v1/webhooks/{webhook_id}/deliveries": "admin",
    "GET /webhooks": "admin",
    "POST /webhooks": "admin",
    "GET /webhooks/{webhook_id}": "admin",
    "POST /webhooks/{webhook_id}": "admin",
    "POST /webhooks/{webhook_id}/rotate": "admin",
    "POST /webhooks/{webhook_id}/pause": "admin",
    "POST /webhooks/{webhook_id}/resume": "admin",
    "POST /webhooks/{webhook_id}/test": "admin",
    "POST /webhooks/{webhook_id}/resend": "admin",
    "POST /webhooks/{webhook_id}/delete": "admin",
    "GET /v1/trainings": "admin",
    "POST /v1/trainings": "admin",
    "GET /v1/trainings/{training_id}": "admin",
    "DELETE /v1/trainings/{training_id}": "admin",
    "POST /v1/trainings/{training_id}/resubmit": "admin",
    "POST /v1/trainings/{training_id}/score": "admin",
    "POST /v1/trainings/{training_id}/cancel": "admin",
    "GET /trainings": "admin",
    "GET /trainings/{training_id}": "admin",
    "POST /trainings/{training_id}/resubmit": "admin",
    "POST /trainings/{training_id}/promote": "admin",
    "POST /trainings/{training_id}/score": "admin",
    "POST /trainings/{training_id}/cancel": "admin",
    "POST /trainings/{training_id}/delete": "admin",
    "POST /v1/retrainings": "admin",
    "POST /v1/retrainings/{retraining_id}/cancel": "admin",
    "POST /v1/people": "admin",
    "PUT /v1/people/{person}/role": "admin",
    "POST /v1/people/{person}/password": "admin",
    "POST /v1/people/{person}/reinstate": "admin",
    "DELETE /v1/people/{person}": "admin",
    "PUT /v1/people/{person}/identity": "admin",
    "DELETE /v1/people/{person}/identity": "admin",
    "POST /v1/people/{person}/vouch": "admin",
    "POST /v1/identities/admit": "admin",
    "POST /v1/keys": "admin",
    "DELETE /v1/keys/{key_id}": "admin",
    "POST /models/retrain": "admin",
    "POST /models/retrainings/{retraining_id}/cancel": "admin",
    "POST /models/{version}/promote": "admin",
    "POST /models/{version}/rollback": "admin",
    "POST /people": "admin",
    "POST /people/{person}/role": "admin",
    "POST /people/{person}/password": "admin",
    "POST /people/{person}/remove": "admin",
    "POST /people/{person}/reinstate": "admin",
    "POST /people/{person}/unlink": "admin",
    "POST /people/{person}/vouch": "admin",
    "POST /people/identities/{identity}/link": "admin",
    "POST /people/identities/{identity}/admit": "admin",
    "POST /people/keys": "admin",
    "POST /people/keys/{key_id}/revoke": "admin",
    # This one ends the session, so it comes last.
    "POST /sign-out": STAFF,
}
GUARDED = {route: roles.split() for route, roles in ALLOWED.items() if roles != ANYBODY}


@pytest.mark.sqlite_only
def test_the_table_covers_every_route(idle_service):
    found = list(iter_route_contexts(create_app(idle_service.context).routes))
    assert [route.path for route in found if not route.methods] == ["/static"]
    found = [route for route in found if route.name != "back_to_page"]
    routes = {f"{method} {route.path}" for route in found for method in route.methods or ()}
    assert routes - {"HEAD /openapi.json"} == set(ALLOWED)


@pytest.mark.sqlite_only
def test_signed_out_the_api_refuses_and_pages_lead_to_the_form(idle_service):
    client = idle_service.client(None)
    for route in ALLOWED:
        response = client.request(*route.split())
        sent_to_sign_in = response.headers.get("location", "").startswith("/sign-in?next=")
        if route not in GUARDED:
            assert response.status_code != 401 and not sent_to_sign_in, route
        elif " /v1/" in route or route == "GET /metrics":
            refusal(response, 401)
        else:
            assert response.status_code == 303 and sent_to_sign_in, route


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("role", "shown"), [*((r, "key") for r in Role), *((r, "session") for r in STAFF_ROLES)]
)
def test_each_role_reaches_exactly_its_routes(idle_service, role, shown):
    if shown == "key":
        client = idle_service.client(role)
    else:
        client = signed_in(idle_service, hire(idle_service, role))
    for route, roles in GUARDED.items():
        response = client.request(*route.split())
        assert response.status_code != 401 and response.status_code < 500, route
        assert "next=" not in response.headers.get("location", ""), route
        assert (response.status_code != 403) == (role in roles), route


@pytest.mark.sqlite_only
def test_a_session_changes_nothing_without_its_own_csrf_token(idle_service):
    name = hire(idle_service, "admin")
    client, other = signed_in(idle_service, name), signed_in(idle_service, name)
    own = client.headers.pop("X-CSRF-Token")
    for route in GUARDED:
        if not route.startswith("GET"):
            for form in (None, {"csrf": other.headers["X-CSRF-Token"]}):
                response = client.request(*route.split(), data=form)
                assert response.status_code == 403 and "another site" in response.text, route
    assert client.post("/sign-out", data={"csrf": own}).status_code == 303


def test_a_submitter_finds_only_its_own_batches(service):
    owner, other = service.client("submitter"), service.client("submitter")
    batch = owner.score()
    assert owner.get("/v1/batches").json()["total"] == 1
    assert other.get("/v1/batches").json() == {"total": 0, "items": [], "next": None}
    for route, roles in ALLOWED.items():
        if "{batch_id}" in route and route.startswith("GET") and "submitter" in roles:
            url = route.removeprefix("GET ").format(batch_id=batch.rpartition("/")[2])
            response = other.get(
                url, params={"id": "n1"} if url.endswith(("node", "explanation")) else {}
            )
            assert response.status_code == 404 and "no batch" in response.text, route
    assert service.client("auditor").get(f"{batch}/queue").status_code == 200


def test_an_analyst_cancels_only_its_own_batches(idle_service):
    batch = idle_service.client("analyst").submit()
    assert "only its own" in refusal(idle_service.client("analyst").post(f"{batch}/cancel"), 403)
    assert idle_service.client("supervisor").post(f"{batch}/cancel").status_code == 200


def test_a_key_works_until_it_is_revoked_and_is_never_stored(idle_service):
    [key] = command(
        idle_service, "keys", "create", "--role", "auditor", "examiner"
    ).stdout.splitlines()
    client, header = idle_service.client(None), {"Authorization": f"Bearer {key}"}
    assert client.get("/v1/batches", headers=header).status_code == 200
    assert command(idle_service, "keys", "revoke", "examiner").exit_code == 0
    response = client.get("/v1/batches", headers=header)
    assert "revoked" in refusal(response, 401)
    assert response.headers["www-authenticate"] == "Bearer"
    listing = command(idle_service, "keys", "list").stdout
    assert next(line for line in listing.splitlines() if "examiner" in line).split()[6] == "revoked"
    assert key not in listing
    with idle_service.context.database.engine.connect() as connection:
        assert key not in str(connection.exec_driver_sql("SELECT * FROM api_keys").all())
