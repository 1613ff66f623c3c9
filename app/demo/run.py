"""Trains on one simulated month, serves the model, and scores the next month over HTTP."""

import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from sinktrace.app.access.keys import create_key
from sinktrace.app.access.roles import Role
from sinktrace.app.cli.columns import echo_columns
from sinktrace.app.context import open_context
from sinktrace.app.demo.client import Client
from sinktrace.app.processes import start_child, stop_child
from sinktrace.app.registry.service import add_bundle, promote
from sinktrace.app.settings import Settings
from sinktrace.app.web.server import address, listen, serve
from sinktrace.ingest.reader import read_graph
from sinktrace.training.simulate import simulate

_ACCOUNTS = 1500
_SHOWN = 10


def run_demo() -> None:
    folder = Path(tempfile.mkdtemp(prefix="sinktrace-demo-"))
    # The demo keeps to its own folder, whatever service the environment points at.
    settings = Settings.from_environment().model_copy(
        update={"home": folder / "home", "database_url": None, "storage_url": None}
    )
    click.echo("All data in this demo is simulated. It shows the workflow, not the accuracy.\n")
    with open_context(settings) as context, _service(settings) as service_address:
        click.echo("1. Training on a simulated January of payments")
        _train(folder, settings.device)
        version = add_bundle(context, folder / "bundle")
        promote(context, version, "demo")
        with context.database.write() as session:
            client = Client(service_address, create_key(session, "demo", Role.ADMIN))
        click.echo(f"2. Serving model {version} on {service_address}")
        click.echo("3. Posting the 30 days that follow\n")
        simulate(_ACCOUNTS, seed=1, start="2026-01-31").write(folder / "february")
        batch_id = client.submit(folder / "february" / "edges.csv")
        _show_queue(client.wait_for_queue(batch_id))
    _show_next_steps(folder, client.key, batch_id)


@contextmanager
def _service(settings: Settings) -> Iterator[str]:
    with listen("127.0.0.1", 0) as listener:
        service_address = address(listener)
        service = start_child(serve, settings, listener)
    try:
        yield service_address
    finally:
        stop_child(service)


def _train(folder: Path, device: str) -> None:
    from sinktrace.training.train import train

    history = folder / "january"
    simulate(_ACCOUNTS, seed=0, start="2026-01-01").write(history)
    reading = read_graph(history / "edges.csv", labels=history / "labels.csv")
    train(reading.graph, reading.labels, device=device).save(folder / "bundle")


def _show_queue(queue: dict[str, Any]) -> None:
    click.echo(
        f"The queue holds {queue['total']} of {queue['nodes']:,} accounts, and {queue['overflow']} "
        f"more are above the risk threshold. The first {_SHOWN}:\n"
    )
    echo_columns(
        ["RANK", "ACCOUNT", "SCORE", "ARCHETYPE", "MAIN REASON"],
        (
            [
                item["rank"],
                item["id"],
                f"{item['score']:.3f}",
                item["archetype"],
                "".join(reason["text"] for reason in item["reasons"][:1]),
            ]
            for item in queue["items"][:_SHOWN]
        ),
    )


def _show_next_steps(folder: Path, key: str, batch_id: str) -> None:
    home, program = shlex.quote(str(folder / "home")), shlex.quote(sys.argv[0])
    edges = shlex.quote(f"edges=@{folder / 'february' / 'edges.csv'}")
    curl, batches = f"curl -H 'Authorization: Bearer {key}'", "http://127.0.0.1:8000/v1/batches"
    click.echo(
        "\nThe demo has stopped its service. To start it again, with its API page at "
        "http://127.0.0.1:8000/docs:\n\n"
        f"  SINKTRACE_HOME={home} {program} serve\n\n"
        "Then, in another terminal, fetch the queue or post a batch:\n\n"
        f"  {curl} '{batches}/{batch_id}/queue?limit=3'\n"
        f"  {curl} -F {edges} {batches}"
    )
