"""Training a candidate, after a trial fit that is compared. Nothing is promoted here."""

import functools
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import cause_of
from sinktrace.app.kit.jobs.job import Job
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.registry import lineage
from sinktrace.app.registry.service import (
    find_bundle,
    loaded_bundle,
    read_bundle_file,
    register,
)
from sinktrace.app.retraining.service import latest_decisions
from sinktrace.app.retraining.tables import Retraining
from sinktrace.models.errors import InputError
from sinktrace.models.manifest import REPORT_JSON
from sinktrace.models.progress import report_progress
from sinktrace.training.evaluate.schema import Report
from sinktrace.training.retraining.plan import check_something_is_new
from sinktrace.training.retraining.schema import RetrainingResult


def train_candidate(context: Context, base: str) -> dict[str, Any]:
    from sinktrace.app.retraining.evidence import gather
    from sinktrace.training.retraining.candidate import retrain
    from sinktrace.training.retraining.comparison import (
        caveats,
        change_of_meaning,
        compare,
        count_outcomes,
        summarise,
        to_hold_out,
    )
    from sinktrace.training.retraining.from_planted import (
        began_with_planting,
        has_enough_decisions,
        retrain_from_planted,
        uncompared,
    )
    from sinktrace.training.retraining.ledgers import with_owners_ids

    live = loaded_bundle(context, base)
    report_progress("Reading the decided batches")
    with context.database.read() as session:
        stored, decisions = find_bundle(session, base), latest_decisions(session)
    history = lineage.load_history(context, str(stored.history))
    already = lineage.load_learned(context, stored)
    evidence = gather(context, live.manifest, decisions)
    usable = [each for each in decisions if each in evidence.usable]
    try:
        check_something_is_new(usable, already)
    except InputError as error:
        raise InputError(" ".join([*evidence.notes[:5], str(error)])) from None

    graphs = {batch: graph for batch, (graph, _) in evidence.batches.items()}
    ledgers, device, comparison = evidence.ledgers, context.settings.device, None
    held_out = to_hold_out(usable, already, graphs, ledgers)
    was_planted, history = began_with_planting(history), with_owners_ids(history, ledgers)
    standing = [each for each in decisions if each not in evidence.void]
    fit = functools.partial(retrain, live.manifest, history, graphs, standing)
    if was_planted:
        # Settled once, by what the trial may learn, so that it tries the candidate's own recipe.
        plants = not has_enough_decisions(set(usable) - set(held_out))
        fit = functools.partial(retrain_from_planted, plants, *fit.args)
    fit = functools.partial(fit, ledgers=ledgers)
    if held_out:
        trial = fit(held_out, device, _report_trial).fitted.model
        report_progress("Comparing with the live model")
        comparison = compare(live, trial, history, evidence.batches, held_out, ledgers)
    report = Report.model_validate_json(read_bundle_file(context, base, REPORT_JSON))
    provenance = evidence.provenance(str(stored.history), report.provenance.labels)
    candidate = fit([], device, report_progress)
    candidate = replace(candidate, provenance=provenance, notes=candidate.notes + evidence.joined)
    report_progress("Writing the model and its report")
    version, is_new = lineage.store_trained(context, candidate, base)
    if version == base:
        raise InputError("The fit gave the live model again. There is nothing new.")
    lineage.store_learned(context, version, sorted(usable))
    notes = [*evidence.notes, *caveats(comparison), *change_of_meaning(live.manifest, history)]
    if was_planted:
        notes += [candidate.notes[0], *uncompared(live.manifest, candidate, comparison)]
    if not is_new:
        notes.append(f"The candidate is not new: the fit gave the stored model {version} again.")
    result = RetrainingResult(
        summary=summarise(comparison),
        learned=count_outcomes(usable),
        held_out=count_outcomes(held_out),
        refitted=True,
        comparison=comparison,
        notes=notes,
    )
    return {"candidate": version, "result": result.model_dump(mode="json")}


def _report_trial(stage: str, done: int, total: int) -> None:
    report_progress(f"Trial fit. {stage}", done, total)


def retrain_here(context: Context, retraining: Retraining) -> None:
    """In this process. The row is stored only at the end, so a killed run leaves none waiting."""
    retraining.created_at = retraining.started_at = now()
    try:
        values = train_candidate(context, retraining.base)
    except Exception as error:
        retraining.error = cause_of(error)
        with context.database.write() as session:
            _failed(session, retraining)
        raise
    for column, value in values.items():
        setattr(retraining, column, value)
    retraining.end(Status.DONE)
    with context.database.write() as session:
        session.add(retraining)
        actor, details = retraining.requested_by, {"base": retraining.base}
        record(session, actor, "retraining.start", retraining.id, details)
        _register(context, session, None, retraining)


def _work(context: Context, retraining: Retraining) -> dict[str, Any]:
    return train_candidate(context, retraining.base)


def _register(context: Context, session: Session, _: JobQueue | None, row: Retraining) -> None:
    history = find_bundle(session, row.base).history
    register(context, session, row.requested_by, str(row.candidate), history, row.base)


def _failed(session: Session, row: Retraining) -> None:
    details = {"base": row.base, "error": row.error}
    record(session, row.requested_by, "retraining.fail", row.id, details)


RETRAIN = Job(Retraining, _work, finish=_register, failed=_failed)
