"""Trains on a simulated fortnight, serves the model, and posts the days after it over HTTP."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from multiprocessing.process import BaseProcess
from pathlib import Path

import click

from sinktrace.app.access.credentials import new_password
from sinktrace.app.access.keys import create_key
from sinktrace.app.access.people import create_person
from sinktrace.app.access.sign_on.settings import NO_SIGN_ON
from sinktrace.app.batches.options import BatchOptions
from sinktrace.app.batches.upload.local_files import LocalFiles
from sinktrace.app.cases.overview.schemas import Overview
from sinktrace.app.cases.schemas import CaseList
from sinktrace.app.client import ServiceClient, connected
from sinktrace.app.demo import terminal
from sinktrace.app.demo.days import (
    LABELLED_DAYS,
    NEXT_DAY,
    USERS_DAY,
    WORKED_DAYS,
    SimulatedDays,
    simulate_days,
)
from sinktrace.app.demo.script import close_bystanders, work_earlier_cases
from sinktrace.app.demo.setup import LEDGER, load_lists_and_history, train_live_model, write_day
from sinktrace.app.home import open_context
from sinktrace.app.kit.audit.log import COMMAND_LINE
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import SetupError
from sinktrace.app.kit.roles import Role
from sinktrace.app.kit.settings import Settings
from sinktrace.app.screening.pins import renew_own_lists
from sinktrace.app.screening.status import ScreeningStatus
from sinktrace.app.server import address, listen, serve
from sinktrace.app.worker.processes import on_stop_signal, start_child, stop_child
from sinktrace.models.errors import SinktraceError

_PATIENCE_SECONDS, _OUTAGE_SECONDS = 600, 10


def run_demo(port: int, keep_running: bool) -> None:
    folder = Path(tempfile.mkdtemp(prefix="sinktrace-demo-"))
    # The demo keeps to its own folder, whatever service the environment points at.
    settings = Settings.from_environment().model_copy(
        update={"home": folder / "home", "database_url": None, "storage_url": None, **NO_SIGN_ON}
    )
    click.echo("All data in this demo is simulated. It shows the workflow, not the accuracy.\n")
    with open_context(settings) as context, _service(settings, port) as (service, at):
        days = simulate_days(last=now().date() - timedelta(days=1))
        # First, so that the worker screens the history while the model is trained.
        click.echo("1. Loading a ledger, a watchlist of thefts and a list of exchanges")
        load_lists_and_history(context, folder, days)
        click.echo(f"2. Training on the ledger's first {LABELLED_DAYS} days")
        version = train_live_model(context, folder, days)
        passwords = {role: new_password() for role in (Role.ANALYST, Role.ADMIN)}
        with context.database.write() as session:
            key = create_key(session, "demo", Role.ADMIN)
            for role, password in passwords.items():
                create_person(session, COMMAND_LINE, role.value, role, password)
        click.echo(f"3. Serving model {version}, and posting a file for each later day")
        with connected(at, key, trust_env=False) as http:
            client = ServiceClient(http, _PATIENCE_SECONDS, _OUTAGE_SECONDS)
            for day in WORKED_DAYS:
                _score(client, write_day(folder, days, day))
            since = now()
            batch_id = _score(client, write_day(folder, days, USERS_DAY))
            click.echo("4. Working the earlier days' cases by script\n")
            _run_script(context, client, days, since)
            cases = client.read(CaseList, "/v1/cases", {"status": "open"})
            terminal.show_cases(cases, client.read(Overview, "/v1/overview"))
        if keep_running:
            on_stop_signal(service.terminate)
        terminal.show_next_steps(at, key, batch_id, write_day(folder, days, NEXT_DAY), passwords)
        terminal.show_restart(settings.home, at, keep_running)
        if keep_running:
            service.join()
            if service.exitcode:
                raise SetupError("The demo's service has stopped by itself.")


@contextmanager
def _service(settings: Settings, port: int) -> Iterator[tuple[BaseProcess, str]]:
    with listen("127.0.0.1", port) as listener:
        service_address = address(listener)
        service = start_child(serve, settings, listener)
    try:
        yield service, service_address
    finally:
        stop_child(service)


def _run_script(
    context: Context, client: ServiceClient, days: SimulatedDays, since: datetime
) -> None:
    started = now()
    with context.database.write() as session:
        work_earlier_cases(session, days, since)
    # Without this, the screening could still seem current, as its list of the confirmed is old.
    renew_own_lists(context)
    while client.read(ScreeningStatus, f"/v1/ledgers/{LEDGER}/screening").status == "waiting":
        if now() > started + timedelta(seconds=_PATIENCE_SECONDS):
            raise SetupError("The demo's worker has not screened the ledger.")
        time.sleep(0.1)
    with context.database.write() as session:
        close_bystanders(session, days, started)


def _score(client: ServiceClient, edges: Path) -> str:
    batch = client.wait(client.submit(LocalFiles([edges]), BatchOptions(ledger=LEDGER)).batch)
    if batch.error:
        raise SinktraceError(f"The demo's batch failed. {batch.error}")
    return batch.id
