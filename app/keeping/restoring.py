"""Making a thinned batch whole again, by scoring the look-back that it pins."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy.orm import Session

from sinktrace.app.batches.files.case_links import StoredCaseLinks
from sinktrace.app.batches.files.folders import kept_folder, restored_folder, result_folder
from sinktrace.app.batches.files.graph_writing import store_graph
from sinktrace.app.batches.files.results import ResultFiles
from sinktrace.app.batches.files.store import SCORES, ResultStore
from sinktrace.app.batches.scoring.reading import prepare_stored_batch
from sinktrace.app.batches.service import batch_of_job
from sinktrace.app.batches.tables import Batch
from sinktrace.app.keeping.kept_files import copy_other_files
from sinktrace.app.keeping.tables import Restoration
from sinktrace.app.keeping.thinning import discard_if_deleted
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import ConflictError, StorageError
from sinktrace.app.kit.files.loose_folders import remove_folder
from sinktrace.app.kit.jobs.job import Job
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.replay.comparing import compare_results
from sinktrace.models.graph import Array
from sinktrace.models.progress import begin_stage
from sinktrace.models.scoring.ranking import Ranking

_ACTION = "batch.restore"


def _restore(context: Context, restoration: Restoration) -> dict[str, Any]:
    batch = batch_of_job(context, restoration.batch_id)
    folder = restored_folder(batch.id)
    # Whatever a thinning or an earlier try left must go now, and not later from under the new.
    if not all(remove_folder(context, each) for each in (result_folder(batch.id), folder)):
        raise StorageError("it still holds the batch's earlier files")
    prepared = prepare_stored_batch(context, batch, with_details=True)
    again = prepared.score()
    graph = replace(prepared.reading.graph, features=None)
    del prepared
    begin_stage("comparing")
    kept = ResultStore(context, batch.id, kept_folder(batch.id))
    stored = kept.rows(SCORES).held()
    if differences := compare_results(kept, batch, stored, graph, again).differences:
        raise ConflictError(
            f"Scoring its look-back again does not give what was kept. {' '.join(differences)}"
        )
    begin_stage("storing")
    table, places = with_stored_ranks(stored, again.table)
    whole = ResultStore(context, batch.id, folder)
    ranking = Ranking(again.order[places], table["score"].to_numpy(), again.transfer_scores)
    store_graph(whole, graph, ranking)
    StoredCaseLinks(context, batch.id, whole).store(again.case_links)
    copy_other_files(context, kept_folder(batch.id), folder)
    ResultFiles(context, batch.id, whole).store_index(table["id"].combine_chunks())
    whole.rows(SCORES).write(table)
    return {}


def with_stored_ranks(stored: pa.Table, again: pa.Table) -> tuple[pa.Table, Array]:
    """The kept rows as they are, with the other nodes in the ranks between, and where each row's
    node is in `again`. On another device, nodes that all but tie can come in another order."""
    kept_at, kept = stored["rank"].to_numpy() - 1, pc.index_in(stored["id"], again["id"]).to_numpy()
    everyone = np.arange(len(again))
    free, others = np.delete(everyone, kept_at), np.delete(everyone, kept)
    fresh = again.take(others)
    fresh = fresh.set_column(fresh.column_names.index("rank"), "rank", pa.array(free + 1))
    table = pa.concat_tables([stored, fresh.select(stored.column_names).cast(stored.schema)])
    order = np.argsort(np.concatenate([kept_at, free]))
    return table.take(order), np.concatenate([kept, others])[order]


def _finish(context: Context, session: Session, jobs: JobQueue, restoration: Restoration) -> None:
    batch = session.get_one(Batch, restoration.batch_id, with_for_update=True)
    batch.thinned_at, batch.restored_at = None, now()
    record(session, restoration.requested_by, _ACTION, batch.id, {"restored": True})


def _failed(session: Session, restoration: Restoration) -> None:
    # The cause is left out, as it may quote an id.
    record(session, restoration.requested_by, _ACTION, restoration.batch_id, {"restored": False})


RESTORE_BATCH = Job(Restoration, _restore, discard_if_deleted, _finish, failed=_failed)
