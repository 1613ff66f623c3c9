import pytest

from sinktrace.ingest.reader import read_graph
from sinktrace.models import cores
from sinktrace.models.bundle import load_bundle
from sinktrace.models.progress import (
    begin_stage,
    portion,
    reach,
    report_progress,
    tracked,
    tracking,
)


def now(tracker):
    return tracker.stages[-1].name, tracker.stages[-1].share


def test_loops_fill_the_portion_that_they_run_in():
    with tracking() as tracker:
        begin_stage("scoring")
        with portion(0.2):
            assert now(tracker) == ("scoring", None)
        with portion(0.8):
            shares = [now(tracker)[1] for _ in tracked("ab") for _ in tracked("cd")]
    assert shares == [0.2, 0.4, 0.6, 0.8]
    assert now(tracker) == ("scoring", 1)


def test_a_share_never_falls_nor_leaves_its_portion():
    with tracking() as tracker:
        begin_stage("reading")
        with portion(0.5):
            reach(0.6)
            reach(0.2)
            assert now(tracker)[1] == 0.3
            for _ in range(3):
                list(tracked("ab"))
            reach(7)
            assert now(tracker)[1] == 0.5
        begin_stage("storing")
    assert now(tracker) == ("storing", None)


def test_a_stage_that_counts_its_own_steps_is_announced_once_and_ignores_loops():
    heard = []
    with tracking(heard.append) as tracker:
        begin_stage("Reading")
        for epoch in range(3):
            report_progress("Fitting", epoch, 4)
            list(tracked("ab"))
    assert heard == ["Reading", "Fitting"]
    assert [stage.share for stage in tracker.stages] == [None, 0.5]


@pytest.mark.parametrize("count", [1, 3])
def test_work_on_all_cores_is_counted(monkeypatch, count):
    monkeypatch.setattr(cores, "core_count", lambda: count)
    with tracking() as tracker:
        begin_stage("scoring")
        with portion(0.5):
            shares = cores.on_all_cores(lambda _: now(tracker)[1] or 0, range(10))
            assert now(tracker)[1] == 0.5
    assert min(shares) == 0 and 0.35 <= max(shares) <= 0.45


def test_work_that_nobody_watches_is_done_all_the_same():
    with tracking() as earlier:
        begin_stage("reading")
    begin_stage("scoring")
    with portion(0.5):
        assert list(tracked("ab")) == ["a", "b"]
    assert now(earlier) == ("reading", None)


def test_no_detector_takes_the_share_of_those_after_it(bundle_dir, batch_dir, monkeypatch):
    model, graph = load_bundle(bundle_dir).model, read_graph(batch_dir / "edges.csv").graph
    view, shares = model.view(graph), []
    for kind in set(map(type, model.detectors.values())):

        def noted(self, view, log_odds=kind.log_odds):
            shares.append(tracker.stages[-1].share or 0)
            return log_odds(self, view)

        monkeypatch.setattr(kind, "log_odds", noted)
    with tracking() as tracker:
        begin_stage("scoring")
        model.score(view)
    assert len(shares) > 1 and shares == sorted(set(shares)) and shares[-1] < 0.9
    assert tracker.stages[-1].share == 1
