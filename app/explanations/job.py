"""Explaining one node, with its batch's bundle: from the workings that were kept, or the input."""

from typing import Any

from sinktrace.app.batches.files.results import ResultFiles
from sinktrace.app.batches.files.workings import find_workings
from sinktrace.app.batches.scoring.reading import read_batch, score_options
from sinktrace.app.batches.service import batch_of_job
from sinktrace.app.explanations.schemas import ExplanationResult
from sinktrace.app.explanations.tables import Explanation
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.jobs.job import Job
from sinktrace.app.registry.service import loaded_bundle
from sinktrace.models.progress import begin_stage
from sinktrace.models.scoring.ranking import ScoreSummary


def _explain(context: Context, explanation: Explanation) -> dict[str, Any]:
    from sinktrace.models.explain.recall import explain_from
    from sinktrace.models.scoring.scores import explain

    batch = batch_of_job(context, explanation.batch_id)
    [node] = ResultFiles(context, batch.id).ranked(explanation.rank - 1, explanation.rank)
    bundle = loaded_bundle(context, batch.bundle_version)
    shards = ScoreSummary.model_validate(batch.summary).shards
    if kept := find_workings(context, batch.id, shards, node["id"], node["score"]):
        found = explain_from(bundle.model, *kept)
    else:
        begin_stage("reading the batch again")
        graph = read_batch(context, batch, bundle.manifest).graph
        begin_stage("measuring it again")
        found = explain(bundle, graph, [node["id"]], score_options(batch))
    [row] = found.to_pylist()
    return {"result": ExplanationResult.model_validate(row).model_dump(mode="json")}


EXPLAIN_NODE = Job(Explanation, _explain)
