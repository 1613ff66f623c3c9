"""`sinktrace submit`."""

import re
import sys
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from sinktrace.app.cli.common.modelling import (
    amount_option,
    echo_notes,
    share_option,
    span_option,
)
from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.app.cli.common.read_options import Paths, graph_inputs
from sinktrace.models.mentions import printable, with_flags
from sinktrace.models.progress import begin_stage

if TYPE_CHECKING:
    from sinktrace.app.batches.schemas import BatchState
    from sinktrace.app.client import ServiceClient
    from sinktrace.ingest.options import ReadOptions

_LONGEST_SECONDS = 7 * 24 * 3600


class ExitStatus(IntEnum):
    """1 and 2 are those of every command: an error on this machine, and wrong usage."""

    REFUSED = 3
    FAILED = 4
    UNREACHABLE = 5
    TIMED_OUT = 6


def _address(_: click.Context, __: click.Parameter, given: str) -> str:
    from httpx2 import URL, InvalidURL

    try:
        url = URL(given)
    except InvalidURL as error:
        raise click.BadParameter(str(error)) from None
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise click.BadParameter("write it as https://HOST or http://HOST:PORT")
    return given.rstrip("/").removesuffix("/v1")


def _checked_key(key: str | None, file: Path | None) -> str:
    key = (file.read_text(errors="replace") if file else key or "").strip()
    if not re.fullmatch("[!-~]+", key):
        raise click.UsageError(
            "Put an API key, and nothing else, in SINKTRACE_KEY or in the file that --key-file "
            "names. `sinktrace keys create --role submitter NAME` makes one."
        )
    return key


@click.command()
@click.option("--ledger", metavar="NAME", help="Add it to this ledger, and score it with that.")
@click.option("--wait", is_flag=True, help="Wait until it is scored, and print the outcome.")
@click.option(
    "--url",
    default="http://127.0.0.1:8000",
    envvar="SINKTRACE_URL",
    show_envvar=True,
    show_default=True,
    callback=_address,
    help="The service.",
)
@click.option(
    "--key",
    envvar="SINKTRACE_KEY",
    show_envvar=True,
    help="An API key. Prefer the variable: others on this machine can read a command line.",
)
@click.option(
    "--key-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="SINKTRACE_KEY_FILE",
    show_envvar=True,
    help="A file that holds the key. It comes before --key.",
)
@click.option(
    "--timeout",
    type=click.IntRange(1, _LONGEST_SECONDS),
    metavar="SECONDS",
    default=3600,
    show_default=True,
    help="The limit for it all. A batch that was accepted carries on.",
)
@click.option(
    "--retry-for",
    type=click.IntRange(0, _LONGEST_SECONDS),
    metavar="SECONDS",
    default=60,
    show_default=True,
    help="How long an outage may last.",
)
@click.option("--again", is_flag=True, help="Make a new batch even if the same was sent before.")
@graph_inputs
@click.option(
    "--rate-table", metavar="NAME", help="A table that the service stores, in place of --rates."
)
@share_option("--queue-share", "The share of nodes in the queue.", default=0.01, show_default=True)
@span_option
@amount_option
def submit(
    edges: Paths,
    nodes: Path | None,
    rates: Path | None,
    read_options: "ReadOptions",
    wait: bool,
    url: str,
    key: str | None,
    key_file: Path | None,
    timeout: int,
    retry_for: int,
    again: bool,
    rate_table: str | None,
    **batch_options: Any,
) -> None:
    """Post a batch to a running service.

    It is safe to run again: the same files and options give the same batch, unless that one
    failed, was cancelled or was withdrawn.

    \b
    Exit status:
      0  done; without --wait, accepted    4  the batch failed, or was cancelled
      1  a file here cannot be read        5  the service cannot be reached
      2  wrong usage                       6  the time limit passed
      3  the service refused it
    """
    from sinktrace.app.batches.options import from_json
    from sinktrace.app.batches.upload.local_files import LocalFiles
    from sinktrace.app.client import (
        RefusedError,
        ServiceClient,
        TimeLimitError,
        UnreachableError,
        connected,
    )

    # An unset variable in a script would otherwise have a day scored alone.
    for flag, name in (("--ledger", batch_options["ledger"]), ("--rate-table", rate_table)):
        if name is not None and not name.strip():
            raise click.UsageError(f"{flag} is empty.")
    if rates and rate_table:
        raise click.UsageError("Give --rates or --rate-table, not both.")
    # A time zone that is not stated is the ledger's.
    stated = read_options.model_dump(exclude_unset=True)
    options = from_json(stated | batch_options | {"rates": rate_table})

    def on_retry(cause: str) -> None:
        click.echo(f"Trying again. {printable(cause)}", err=True)

    try:
        with connected(url, _checked_key(key, key_file)) as http:
            client = ServiceClient(http, timeout, retry_for, on_retry)
            with showing_progress():
                begin_stage("sending")
                sent = client.submit(LocalFiles(edges, nodes, rates), options, again)
            how = "was accepted" if sent.is_new else "has these files and options already"
            click.echo(f"Batch {sent.batch.id} {how}: {url}/batches/{sent.batch.id}")
            with showing_progress():
                batch = client.wait(sent.batch) if wait else sent.batch
            _echo_outcome(client, batch)
    except RefusedError as error:
        _end(ExitStatus.REFUSED, str(error))
    except UnreachableError as error:
        _end(ExitStatus.UNREACHABLE, str(error))
    except TimeLimitError as error:
        _end(ExitStatus.TIMED_OUT, f"{error} Run the same command to carry on.")


def _echo_outcome(client: "ServiceClient", batch: "BatchState") -> None:
    from sinktrace.app.kit.jobs.tables import Status
    from sinktrace.ingest.report import ReadReport

    if batch.status == Status.FAILED:
        _end(ExitStatus.FAILED, f"The batch failed. {batch.error}")
    if batch.status == Status.CANCELLED:
        _end(ExitStatus.FAILED, "The batch was cancelled.")
    if (summary := batch.summary) is None:
        return
    read = client.read(ReadReport, f"/v1/batches/{batch.id}/report")
    click.echo(f"It is done, with model {batch.bundle_version}.")
    place = batch.ledger
    if place and (upload := place.upload) and upload.report and (used := place.look_back):
        click.echo(
            f"Upload {upload.number} of the ledger {place.name} added {upload.report.added:,} of "
            f"its {read.edges:,} transfers.\nLook-back: {used.first_time} to {used.last_time}."
        )
    echo_notes([*batch.notes, *read.notes, *summary.notes])
    if not summary.eligible_count:
        click.echo(f"The queue is empty: there are no {summary.eligible_as}.")
        return
    click.echo(
        f"The queue holds {summary.queue_size:,} of the {summary.eligible_count:,} "
        f"{summary.eligible_as}. Overflow: {summary.overflow:,}."
    )


def _end(status: ExitStatus, message: str) -> NoReturn:
    click.echo(f"Error: {with_flags(message)}", err=True)
    sys.exit(status)
