"""The FastAPI application. Nothing that it imports may import PyTorch."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from sinktrace.app.access import endpoints as access
from sinktrace.app.access import pages as access_pages
from sinktrace.app.access import sign_in_pages
from sinktrace.app.access.sign_on import pages as sign_on_pages
from sinktrace.app.access.starting import start_access
from sinktrace.app.accounts import endpoints as accounts
from sinktrace.app.accounts import pages as accounts_pages
from sinktrace.app.alerts.endpoints import alerts, evidence
from sinktrace.app.alerts.endpoints import clearances as clearance_endpoints
from sinktrace.app.alerts.pages import alert as alert_pages
from sinktrace.app.alerts.pages import clearances as clearance_pages
from sinktrace.app.alerts.pages import lists as list_pages
from sinktrace.app.alerts.pages import node as node_pages
from sinktrace.app.audit import endpoints as audit
from sinktrace.app.audit import pages as audit_pages
from sinktrace.app.batches.endpoints import batches, results
from sinktrace.app.batches.pages import batches as batches_pages
from sinktrace.app.cases.endpoints import cases, filing, overview, scheme
from sinktrace.app.cases.pages import case as case_pages
from sinktrace.app.cases.pages import filing as filing_pages
from sinktrace.app.cases.pages import overview as overview_pages
from sinktrace.app.cases.pages import worklist as worklist_pages
from sinktrace.app.event_log import endpoints as event_log
from sinktrace.app.explanations import endpoints as explanations
from sinktrace.app.feeds.endpoints import ledgers, loads
from sinktrace.app.feeds.pages import ledgers as ledger_pages
from sinktrace.app.feeds.pages import loads as load_pages
from sinktrace.app.keeping import endpoints as keeping
from sinktrace.app.keeping import pages as keeping_pages
from sinktrace.app.kit.audit.view_log import ViewLog
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.monitoring import endpoints as monitoring
from sinktrace.app.monitoring import pages as monitoring_pages
from sinktrace.app.operations import endpoints as operations
from sinktrace.app.operations.requests import ObservedRequests
from sinktrace.app.rates import endpoints as rates
from sinktrace.app.rates import pages as rates_pages
from sinktrace.app.registry import endpoints as registry
from sinktrace.app.replay import endpoints as replay
from sinktrace.app.replay import pages as replay_pages
from sinktrace.app.retraining import endpoints as retraining
from sinktrace.app.retraining import pages as retraining_pages
from sinktrace.app.screening import endpoints as screening
from sinktrace.app.screening import pages as screening_pages
from sinktrace.app.tracing import endpoints as tracing
from sinktrace.app.tracing import pages as tracing_pages
from sinktrace.app.trainings import endpoints as trainings
from sinktrace.app.trainings import pages as trainings_pages
from sinktrace.app.watchlists import endpoints as watchlists
from sinktrace.app.watchlists import pages as watchlists_pages
from sinktrace.app.web.body_limit import BodyLimit
from sinktrace.app.web.error_pages import show_errors_as_pages
from sinktrace.app.web.form_addresses import form_addresses
from sinktrace.app.web.headers import DefaultHeaders
from sinktrace.app.web.problems import Problem, handle_errors, problems
from sinktrace.app.web.query_parameters import refuse_unknown_parameters
from sinktrace.app.web.stopping import AnswerWhenStopping
from sinktrace.app.webhooks import endpoints as webhooks
from sinktrace.app.webhooks import pages as webhooks_pages

API_ROUTERS = [
    batches.router,
    results.router,
    keeping.router,
    explanations.router,
    overview.router,
    cases.router,
    scheme.router,
    filing.router,
    alerts.router,
    evidence.router,
    clearance_endpoints.router,
    ledgers.router,
    loads.router,
    accounts.router,
    watchlists.router,
    tracing.router,
    screening.router,
    rates.router,
    registry.router,
    trainings.router,
    retraining.router,
    monitoring.router,
    audit.router,
    replay.router,
    event_log.router,
    webhooks.router,
    access.router,
]
PAGE_ROUTERS = [
    sign_in_pages.router,
    sign_on_pages.router,
    access_pages.router,
    list_pages.router,
    worklist_pages.router,
    overview_pages.router,
    case_pages.router,
    filing_pages.router,
    alert_pages.router,
    node_pages.router,
    clearance_pages.router,
    accounts_pages.router,
    batches_pages.router,
    replay_pages.router,
    keeping_pages.router,
    ledger_pages.router,
    load_pages.router,
    watchlists_pages.router,
    tracing_pages.router,
    screening_pages.router,
    rates_pages.router,
    trainings_pages.router,
    retraining_pages.router,
    monitoring_pages.router,
    audit_pages.router,
    webhooks_pages.router,
]

_STATIC = Path(__file__).parent / "web" / "static"
_DESCRIPTION = """\
Upload a transaction graph and get back a ranked audit queue.

1. Make a key with `sinktrace keys create --role admin NAME`, and enter it under **Authorize**.
2. `POST /v1/batches` with your file, then `GET /v1/batches/{batch_id}` until it is `done`.
3. `GET /v1/batches/{batch_id}/queue`.

Every error is an RFC 9457 problem, whose `detail` names the cause.
"""
_TAGS = {
    "Batches": "Submit graphs and follow them.",
    "Results": "What a batch that is done holds.",
    "Cases": "The alerts of one scheme, worked and filed together.",
    "Filing": "A case's narrative, report, closing and download.",
    "Alerts": "The queue as work: evidence, decisions, comments and clearances.",
    "Ledgers": "The histories that daily batches are added to, and scored against.",
    "Watchlists": "Lists of sanctioned and risky parties, and of services, in versions.",
    "Tracing": "Screenings against the lists, exposure, and following money in order of time.",
    "Rates": "The rate tables that convert a batch's amounts to one currency.",
    "Models": "The stored models, and the one that is live.",
    "Training": "Training a model from an upload, with labels or none.",
    "Retraining": "Training a candidate from decisions.",
    "Health": "Drift, the confirmed rate, and samples from below the cut-off.",
    "Audit": "The audit log, and replaying a batch.",
    "Events": "What has changed, in order, and the webhooks that send it to other systems.",
    "Access": "People and API keys.",
    "Service": "Needs no key.",
}

_public = APIRouter()


class Health(BaseModel):
    status: str = "ok"


@_public.get("/healthz", tags=["Service"])
async def get_health() -> Health:
    """Answers while the web process is up."""
    return Health()


@_public.get("/docs", include_in_schema=False)
async def api_page() -> FileResponse:
    # Swagger UI styles some of its elements inline.
    policy = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'"
    headers = {"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"}
    return FileResponse(_STATIC / "api.html", headers=headers)


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        schema["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        for path in schema["paths"].values():
            for operation in path.values():
                if "requestBody" in operation:
                    operation["responses"] |= {str(s): r for s, r in problems(408, 413).items()}
        return schema


def create_app(context: Context) -> FastAPI:
    app = _Application(
        title="sinktrace",
        version=version("sinktrace"),
        description=_DESCRIPTION,
        openapi_tags=[{"name": name, "description": text} for name, text in _TAGS.items()],
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context = context
    app.state.jobs = JobQueue(context.database)
    app.state.views = ViewLog(context.database)
    start_access(app, context)
    for router in API_ROUTERS:
        checks = [Depends(refuse_unknown_parameters)]
        app.include_router(router, dependencies=checks, responses=problems(422, 503, 507))
    for router in (form_addresses(PAGE_ROUTERS), *PAGE_ROUTERS, operations.router, _public):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=_STATIC), name="static")
    app.add_middleware(BodyLimit, timeout_seconds=context.settings.request_timeout_seconds)
    app.add_middleware(AnswerWhenStopping)
    app.add_middleware(DefaultHeaders)
    app.add_middleware(ObservedRequests)
    handle_errors(app)
    show_errors_as_pages(app)
    # Described now, as FastAPI cannot do it safely while requests are being answered.
    app.state.described_paths = app.openapi()["paths"]
    return app
