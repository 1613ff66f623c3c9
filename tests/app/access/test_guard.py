import pytest

from sinktrace.app.access.roles import Role
from tests.app.harness import refusal, run

EVERYONE = "admin supervisor analyst auditor submitter"
STAFF = "admin supervisor analyst auditor"
ALLOWED = {
    "POST /v1/batches": "admin supervisor analyst submitter",
    "GET /v1/batches": EVERYONE,
    "GET /v1/batches/{batch_id}": EVERYONE,
    "DELETE /v1/batches/{batch_id}": "admin supervisor",
    "POST /v1/batches/{batch_id}/cancel": "admin supervisor analyst",
    "GET /v1/batches/{batch_id}/queue": EVERYONE,
    "GET /v1/batches/{batch_id}/overflow": EVERYONE,
    "GET /v1/batches/{batch_id}/scores": EVERYONE,
    "GET /v1/batches/{batch_id}/node": EVERYONE,
    "GET /v1/batches/{batch_id}/report": EVERYONE,
    "GET /v1/batches/{batch_id}/set-aside": EVERYONE,
    "GET /v1/batches/{batch_id}/explanation": EVERYONE,
    "POST /v1/batches/{batch_id}/explanation": "admin supervisor analyst",
    "GET /v1/models": STAFF,
    "GET /v1/models/{version}": STAFF,
    "GET /v1/models/{version}/report": STAFF,
    "POST /v1/models/{version}/promote": "admin",
}


def test_the_table_covers_every_route(idle_service):
    paths = idle_service.admin.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert routes == {*ALLOWED, "GET /healthz"}


@pytest.mark.parametrize("role", [None, *Role])
def test_each_role_reaches_exactly_its_routes(idle_service, role):
    client = idle_service.client(role)
    for route, roles in ALLOWED.items():
        status = client.request(*route.split()).status_code
        if role is None:
            assert status == 401, route
        else:
            assert status != 401 and status < 500, route
            assert (status != 403) == (role in roles.split()), route


def test_a_submitter_finds_only_its_own_batches(service):
    owner, other = service.client("submitter"), service.client("submitter")
    batch = owner.score()
    assert owner.get("/v1/batches").json()["total"] == 1
    assert other.get("/v1/batches").json() == {"total": 0, "items": [], "next": None}
    for route in ALLOWED:
        if route.startswith("GET /v1/batches/"):
            url = route.replace("GET /v1/batches/{batch_id}", batch)
            assert "no batch" in refusal(other.get(url, params={"id": "n1"}), 404)
    assert service.client("auditor").get(f"{batch}/queue").status_code == 200


def test_an_analyst_cancels_only_its_own_batches(idle_service):
    batch = idle_service.client("analyst").submit()
    assert "only its own" in refusal(idle_service.client("analyst").post(f"{batch}/cancel"), 403)
    assert idle_service.client("supervisor").post(f"{batch}/cancel").status_code == 200


def test_a_key_works_until_it_is_revoked_and_is_never_stored(idle_service):
    home = idle_service.home
    [key] = run(home, "keys", "create", "--role", "auditor", "examiner").stdout.splitlines()
    client, header = idle_service.client(None), {"Authorization": f"Bearer {key}"}
    assert client.get("/v1/batches", headers=header).status_code == 200
    assert run(home, "keys", "revoke", "examiner").returncode == 0
    response = client.get("/v1/batches", headers=header)
    assert "revoked" in refusal(response, 401)
    assert response.headers["www-authenticate"] == "Bearer"
    listing = run(home, "keys", "list").stdout
    assert next(line for line in listing.splitlines() if "examiner" in line).endswith("revoked")
    assert key not in listing
    with idle_service.context.database.engine.connect() as connection:
        assert key not in str(connection.exec_driver_sql("SELECT * FROM api_keys").all())
