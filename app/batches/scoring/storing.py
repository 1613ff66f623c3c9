"""Storing a batch's results. The largest files are begun while its reasons are being worded."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sinktrace.app.batches.files.case_links import StoredCaseLinks
from sinktrace.app.batches.files.graph_writing import store_graph
from sinktrace.app.batches.files.results import SCORES, SET_ASIDE, ResultFiles
from sinktrace.app.batches.files.store import ResultStore
from sinktrace.app.batches.files.summaries import store_summary_context
from sinktrace.app.batches.files.top_transfers import store_top_transfers
from sinktrace.app.kit.context import Context
from sinktrace.ingest.reader import Reading
from sinktrace.models.scoring.ranking import Ranking, Scores


@dataclass
class ResultWriter:
    context: Context
    batch_id: str
    reading: Reading
    pool: ThreadPoolExecutor
    begun: list[Future[None]] = field(default_factory=list)

    def begin(self, ranking: Ranking) -> None:
        """A later call's files replace an earlier one's, as when a GPU scores the batch again."""
        self._wait()
        context, batch_id, graph = self.context, self.batch_id, self.reading.graph

        def store_lesser() -> None:
            results = ResultFiles(context, batch_id)
            results.store_index(graph.ids.take(ranking.order))
            results.rows(SET_ASIDE).write(self.reading.set_aside)
            store_summary_context(context, batch_id, graph)

        self.begun = [
            self.pool.submit(store_graph, ResultStore(context, batch_id), graph, ranking),
            self.pool.submit(store_lesser),
        ]

    def finish(self, scores: Scores) -> None:
        context, batch_id, summary = self.context, self.batch_id, scores.summary
        if not self.begun:
            score = scores.table["score"].to_numpy()
            self.begin(Ranking(scores.order, score, scores.transfer_scores))
        results = ResultFiles(context, batch_id)
        self.begun.append(self.pool.submit(results.rows(SCORES).write, scores.table))
        results.store_measures(scores.measures)
        StoredCaseLinks(context, batch_id).store(scores.case_links)
        self._wait()
        if summary.transfers_scored and summary.queue_size:
            store_top_transfers(context, batch_id, summary.queue_size)

    def _wait(self) -> None:
        for each in self.begun:
            each.result()


@contextmanager
def result_writer(context: Context, batch_id: str, reading: Reading) -> Iterator[ResultWriter]:
    """Nothing is written after the block has ended, even by failing."""
    # The features are most of a batch's memory, and storing needs none of them.
    reading = replace(reading, graph=replace(reading.graph, features=None))
    with ThreadPoolExecutor(3) as pool:
        yield ResultWriter(context, batch_id, reading, pool)
