"""`sinktrace score` and `sinktrace explain`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sinktrace.app.cli.common.modelling import (
    amount_option,
    bundle_option,
    device_option,
    echo_notes,
    share_option,
    span_option,
)
from sinktrace.app.cli.common.outputs import TABLE_FILE, check_outputs
from sinktrace.app.cli.common.progress import showing_progress
from sinktrace.app.cli.common.read_options import Paths, graph_inputs, list_inputs
from sinktrace.app.kit.startup import loading_libraries
from sinktrace.models.mentions import printable
from sinktrace.models.progress import begin_stage

if TYPE_CHECKING:
    from sinktrace.ingest.options import ReadOptions

_SHOWN = 5

_after_option = click.option(
    "--after",
    metavar="TIME",
    help="Take the later transfers as today's upload, and the rest as its ledger. A bare date "
    "means the end of that day.",
)


@click.command()
@bundle_option
@graph_inputs
@share_option("--queue-share", "The share of nodes in the queue.", default=0.01, show_default=True)
@_after_option
@list_inputs(required=False)
@click.option(
    "--trace-days",
    type=click.IntRange(min=1),
    envvar="SINKTRACE_TRACE_DAYS",
    help="With --after, how far back exposure is traced [365].",
)
@span_option
@amount_option
@device_option
@click.option("--out", type=TABLE_FILE, required=True, help="A .csv or .parquet file.")
@click.option(
    "--transfers-out", type=TABLE_FILE, help="Another such file, for each transfer's score."
)
def score(
    bundle: Path,
    edges: Paths,
    nodes: Path | None,
    rates: Path | None,
    read_options: "ReadOptions",
    queue_share: float,
    after: str | None,
    watchlists: Paths | None,
    stop_at: Paths | None,
    trace_days: int | None,
    allow_span_mismatch: bool,
    allow_amount_mismatch: bool,
    device: str,
    out: Path,
    transfers_out: Path | None,
) -> None:
    """Score every node of a graph, and write them best first."""
    inputs = [*edges, nodes, rates, *(watchlists or ()), *(stop_at or ())]
    check_outputs({"--out": out, "--transfers-out": transfers_out}, inputs)
    with showing_progress():
        begin_stage("loading the model")
        with loading_libraries():
            from sinktrace.ingest.export import write_table
            from sinktrace.models.bundle import load_bundle
            from sinktrace.models.scoring.ranking import ScoreOptions
            from sinktrace.models.scoring.transfers import NO_TRANSFER_SCORES, scores_transfers
            from sinktrace.models.tracing.look_back import TRACE_DAYS
            from sinktrace.training.pipeline import score_files, transfer_table

        loaded = load_bundle(bundle, device)
        if transfers_out and not scores_transfers(loaded.manifest):
            raise click.ClickException(f"{NO_TRANSFER_SCORES} Leave out --transfers-out.")
        options = ScoreOptions(
            queue_share=queue_share,
            allow_span_mismatch=allow_span_mismatch,
            allow_amount_mismatch=allow_amount_mismatch,
        )
        reading, scores = score_files(
            loaded,
            edges,
            nodes,
            read_options,
            options,
            rates=rates,
            after=after,
            watchlists=watchlists,
            stop_at=stop_at,
            trace_days=trace_days or TRACE_DAYS,
        )
        begin_stage("writing")
        write_table(scores.table, out)
        if transfers_out:
            begin_stage("writing the transfers")
            write_table(transfer_table(reading, scores), transfers_out)

    summary = scores.summary
    echo_notes([*reading.report.notes, *summary.notes])
    for node in scores.queue.slice(0, _SHOWN).to_pylist():
        click.echo(f"{node['rank']}. {printable(node['id'])}: {node['summary']}")
    among = "" if summary.eligible is None else f" of {summary.eligible:,} eligible"
    click.echo(
        f"Scored {summary.nodes:,} nodes with bundle {loaded.manifest.version} on the "
        f"{summary.device}: {summary.queue_size:,}{among} in the queue, and "
        f"{summary.overflow:,} more above the risk threshold (overflow). Wrote {out}"
    )
    if transfers_out:
        click.echo(f"Wrote the scores of {reading.graph.edge_count:,} transfers to {transfers_out}")


def _transfer_line(transfer: dict[str, Any]) -> str:
    from sinktrace.ingest.values.times import spell_time
    from sinktrace.models.explain.wording import score_text

    amount, time, reference = transfer["amount"], transfer["time"], transfer["reference"]
    parts = [f"{'from' if transfer['direction'] == 'in' else 'to'} {transfer['counterparty']!r}"]
    if amount is not None:
        parts.append(f"{amount:,.15g} {printable(transfer['asset'] or '')}".strip())
    if isinstance(time, datetime):
        parts.append(spell_time(time.timestamp(), "seconds"))
    elif time is not None:
        parts.append(f"time {spell_time(time, None)}")
    for way, end in (("from", "source"), ("to", "target")):
        if account := transfer.get(f"{end}_account"):
            parts.append(f"{way} account {account!r}")
    if reference:
        parts.append(f"reference {reference!r}")
    return f"{score_text(transfer['score'])}  {'; '.join(parts)}"


@click.command()
@bundle_option
@graph_inputs
@_after_option
@span_option
@amount_option
@device_option
@click.argument("ids", nargs=-1, required=True)
def explain(
    bundle: Path,
    edges: Paths,
    nodes: Path | None,
    rates: Path | None,
    read_options: "ReadOptions",
    after: str | None,
    allow_span_mismatch: bool,
    allow_amount_mismatch: bool,
    device: str,
    ids: tuple[str, ...],
) -> None:
    """Say why the nodes with these ids score as they do."""
    with showing_progress():
        begin_stage("loading the model")
        with loading_libraries():
            from sinktrace.models.bundle import load_bundle
            from sinktrace.models.explain.wording import score_text
            from sinktrace.models.scoring.ranking import ScoreOptions
            from sinktrace.training.pipeline import explain_files

        loaded = load_bundle(bundle, device)
        options = ScoreOptions(
            allow_span_mismatch=allow_span_mismatch, allow_amount_mismatch=allow_amount_mismatch
        )
        explained = explain_files(
            loaded, edges, nodes, read_options, options, rates=rates, ids=ids, after=after
        )
    for node in explained.to_pylist():
        click.echo(f"{node['id']}: score {score_text(node['score'])}")
        click.echo(f"  {node['summary']}")
        for reason in node["reasons"]:
            click.echo(f"  {reason['weight']:+.2f}  {printable(reason['text'])}")
        click.echo(f"  Patterns: {', '.join(node['patterns']) or 'none'}")
        click.echo(f"  Carried by: {', '.join(map(repr, node['neighbours'])) or 'no neighbour'}")
        if node["top_transfers"]:
            click.echo("  Highest-scoring transfers:")
            for transfer in node["top_transfers"]:
                click.echo(f"    {_transfer_line(transfer)}")
