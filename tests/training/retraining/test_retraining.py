from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import average_precision_score

from sinktrace.ingest.options import ReadOptions
from sinktrace.ingest.reader import read_graph
from sinktrace.models.bundle import load_bundle
from sinktrace.models.errors import BundleError, InputError
from sinktrace.models.graph import ILLICIT, LICIT, Graph, Labels
from sinktrace.models.manifest import InputSchema
from sinktrace.models.scoring.ranking import ScoreOptions, queue_size
from sinktrace.models.scoring.scores import score
from sinktrace.training.data.samples import content_hash, labelled_history, whole_sample
from sinktrace.training.data.simulate import simulate
from sinktrace.training.fit.inputs import input_schema
from sinktrace.training.retraining.candidate import retrain
from sinktrace.training.retraining.comparison import caveats, change_of_meaning, compare
from sinktrace.training.retraining.history import read_history, training_period, write_history
from sinktrace.training.retraining.plan import DecidedNode, hold_out
from sinktrace.training.retraining.sample import retraining_sample
from sinktrace.training.settings import TrainSettings
from sinktrace.training.train import train


def decided(outcomes):
    return [DecidedNode(f"n{n}", outcome == "c", "b") for n, outcome in enumerate(outcomes)]


@pytest.mark.parametrize(
    ("outcomes", "count"),
    [("cf" * 3 + "c", 0), ("cf" * 4, 4), ("cf" * 40, 20), ("c" * 32 + "f" * 8, 13), ("f" * 40, 10)],
)
def test_the_newest_decisions_are_held_out(outcomes, count):
    decisions = decided(outcomes)
    assert hold_out(decisions, []) == decisions[len(decisions) - count :]


def test_an_id_that_the_live_model_learned_is_not_held_out_even_if_decided_anew():
    decisions = decided("cf" * 20)
    learned = [DecidedNode(each.id, not each.confirmed, "older") for each in decisions[-2:]]
    assert hold_out(decisions, learned) == decisions[28:38]


def chain(ids, start, **more):
    steps = np.arange(len(ids) - 1, dtype=np.int32)
    fields = {"amount": steps + 1.0, "time": steps + float(start), "time_unit": "steps"}
    return Graph(pa.array(list(ids)), steps, steps + 1, **fields | more)


def test_each_label_lies_in_its_own_graph_and_no_graphs_are_joined():
    history = whole_sample(chain("abcde", 0), Labels(np.array([1, 0, 0, 1, 0], np.int8)))
    inputs = input_schema(history, "auto")
    batches = {"1": chain("abcdx", 100), "2": chain("xcbay", 200), "3": chain("dy", 300)}
    decisions = [
        DecidedNode("a", True, "1"),  # agrees with the history
        DecidedNode("b", True, "2"),  # overrules it
        DecidedNode("e", True, "deleted"),
        DecidedNode("x", False, "2"),
        DecidedNode("d", True, "3"),
    ]
    sample = retraining_sample(inputs, history, batches, decisions, held_out=decisions[-1:])
    graph, ids = sample.graph, sample.graph.ids.to_pylist()
    assert "".join(ids) == "abcde" + "abcdx" + "abcxy"
    labels = {(node // 5, ids[node]): sample.label[node] for node in sample.labelled}
    assert labels == {
        (0, "a"): ILLICIT,
        (0, "c"): LICIT,
        (1, "a"): ILLICIT,
        (2, "b"): ILLICIT,
        (2, "x"): LICIT,
    }
    assert (graph.source // 5 == graph.target // 5).all()
    assert [ids[node] for node in graph.source[8:]] == list("xcba")
    assert len(set(zip(ids, sample.origin, strict=True))) == len(set(sample.origin)) == 7
    assert input_schema(sample, "auto") == inputs


def test_amounts_in_another_asset_are_not_learned():
    history = whole_sample(chain("abc", 0, assets=("EUR",)), Labels(np.zeros(3, np.int8)))
    mixed = chain("xyz", 9, assets=("BTC", "EUR"), edge_asset=np.array([0, 1], np.int32))
    inputs = input_schema(history, "auto")
    graph = retraining_sample(
        inputs, history, {"1": mixed}, [DecidedNode("x", True, "1")], []
    ).graph
    np.testing.assert_equal(graph.amount, [1, 2, np.nan, 2])
    assert graph.assets == ("EUR",)


def test_features_are_matched_by_name():
    values = np.array([[1, 2], [3, 4]], np.float32)
    first = chain("ab", 0, features=values, feature_names=("p", "q"))
    history = whole_sample(first, Labels(np.zeros(2, np.int8)))
    batches, inputs = (
        {"1": replace(first, feature_names=("q", "p"))},
        InputSchema(features=("p", "q")),
    )
    sample = retraining_sample(inputs, history, batches, [DecidedNode("a", False, "1")], [])
    assert sample.graph.features.tolist() == [[1, 2], [3, 4], [2, 1], [4, 3]]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Trained with a feature, a test period and windows, each of which changes what is learned."""
    past, folder = simulate(600, days=40, seed=3), tmp_path_factory.mktemp("windowed")
    nodes = past.nodes.append_column("age", pa.array(np.arange(len(past.nodes)) % 7))
    reading = read_graph(past.edges, nodes, past.labels, ReadOptions(features=("age",)))
    settings = TrainSettings(method="paper", until="2026-01-30", window="15d")
    model = train(reading.graph, reading.labels, settings, "cpu")
    model.save(folder)
    return reading, model.sample, load_bundle(folder, "cpu")


def test_the_stored_history_is_exactly_what_was_learned(trained, tmp_path):
    reading, learned, bundle = trained
    write_history(training_period(bundle.manifest, reading), tmp_path)
    stored = read_history(tmp_path, content_hash(learned))
    assert (stored.window_spans, stored.origin.tolist()) == (
        learned.window_spans,
        learned.origin.tolist(),
    )
    other = replace(reading, labels=replace(reading.labels, value=1 - reading.labels.value))
    with pytest.raises(InputError, match="not the data"):
        training_period(bundle.manifest, other)
    for file in tmp_path.iterdir():
        whole = file.read_bytes()
        file.write_bytes(whole[:-20])
        with pytest.raises(BundleError, match="damaged"):
            read_history(tmp_path, content_hash(learned))
        file.write_bytes(whole)


def test_held_out_outcomes_change_nothing_and_the_comparison_uses_each_models_scores(
    trained, tmp_path
):
    _, history, live = trained
    later = simulate(600, days=15, seed=4, start="2026-03-01", first_id=550)
    nodes = later.nodes.append_column("age", pa.array(np.arange(len(later.nodes)) % 7))
    graph = read_graph(later.edges, nodes, options=ReadOptions(features=("age",))).graph
    rows = later.labels.take(np.random.default_rng(0).permutation(len(later.labels))).to_pylist()
    decisions = [DecidedNode(row["id"], row["label"] == "illicit", "b") for row in rows]
    held_out = hold_out(decisions, [])
    turned = [each._replace(confirmed=not each.confirmed) for each in held_out]
    first, second = (
        retrain(live.manifest, history, {"b": graph}, decisions[: -len(held)] + held, held, "cpu")
        for held in (held_out, turned)
    )
    views = first.fitted.views
    assert np.array_equal(*(views.of_all(m.fitted.model.score) for m in (first, second)))
    scale = {"amount_scale": live.manifest.inputs.amount_scale}
    assert first.save(tmp_path).inputs.model_copy(update=scale) == live.manifest.inputs

    candidate = load_bundle(tmp_path, "cpu")
    found = compare(live, first.fitted.model, history, {"b": (graph, ScoreOptions())}, held_out)
    known = set(history.graph.ids.to_pylist())
    strangers = [each for each in held_out if each.id not in known]
    assert (found.decisions.total, found.known_to_live) == (len(strangers), 0)
    assert len(strangers) < len(held_out)
    for bundle, performance in ((live, found.live), (candidate, found.candidate)):
        scores = {row["id"]: row["score"] for row in score(bundle, graph).table.to_pylist()}
        expected = average_precision_score(
            [each.confirmed for each in strangers], [scores[each.id] for each in strangers]
        )
        assert performance.pr_auc.value == pytest.approx(expected, abs=1e-5)


def test_a_report_counts_no_decision_and_pools_no_batch_into_its_queue(trained, tmp_path):
    def month(number):
        made = simulate(600, seed=number, start=f"2026-0{number}-01", first_id=number * 10_000)
        return labelled_history(read_graph(made.edges, labels=made.labels))

    history, batches, decisions = month(1), {}, []
    for number in (2, 3):
        batch = month(number)
        batches[str(number)], cases = batch.graph, np.flatnonzero(batch.label == ILLICIT)
        ids = batch.graph.ids.take(cases[:7]).to_pylist()
        decisions += [DecidedNode(name, True, str(number)) for name in ids]
    settings = TrainSettings(method="paper").model_dump()
    live = trained[2].manifest.model_copy(update={"inputs": InputSchema(), "settings": settings})
    candidate = retrain(live, history, batches, decisions, [], "cpu")
    manifest, report = candidate.save(tmp_path), candidate.report

    nodes, illicit = history.graph.node_count, (history.label == ILLICIT).sum()
    data = report.validation.data
    assert (data.nodes, data.labelled, data.illicit) == (nodes, nodes, illicit)
    assert (report.training.decisions, report.parent) == (14, live.version)
    assert report.training.data.illicit == illicit + 14
    assert f"like the {nodes} labelled ones" in manifest.calibrated_to
    assert report.validation.queue_size == queue_size(nodes)
    fitted = candidate.fitted
    queue = np.argsort(-fitted.held_out["paper"][:nodes])[: queue_size(nodes)]
    recall = pytest.approx((history.label[queue] == ILLICIT).sum() / illicit, abs=1e-5)
    assert report.validation.headline.recall_at_1_percent_of_all.value == recall
    assert manifest.metrics["validation"]["recall_at_1_percent_of_all"] == recall


def test_a_candidate_is_refused_if_decisions_leave_too_little_to_validate_on(trained):
    reading, history, live = trained
    cases = set(history.graph.ids.filter(history.label == ILLICIT).to_pylist())
    closed = [DecidedNode(name, False, "b") for name in cases]
    with pytest.raises(InputError, match=r"Decisions contradict .* 0 illicit"):
        retrain(live.manifest, history, {"b": reading.graph}, closed, [], "cpu")


def test_a_model_is_the_same_whatever_its_report_says(trained):
    first = trained[2].manifest

    def with_other(name):
        return first.model_copy(update={"files": first.files | {name: "0"}, "version": "other"})

    assert first.is_same_model(with_other("report.json"))
    assert not first.is_same_model(with_other("arrays.safetensors"))
    assert not first.is_same_model(first.model_copy(update={"risk_threshold": 0.123}))


def test_ids_that_the_live_model_knows_are_compared_only_for_want_of_others(trained):
    reading, history, live = trained
    ids = reading.graph.ids.to_pylist()
    known = sorted(set(ids) & set(history.graph.ids.to_pylist()))[:12]
    held_out = [DecidedNode(name, bool(n % 2), "b") for n, name in enumerate(known)]
    found = compare(live, live.model, history, {"b": (reading.graph, ScoreOptions())}, held_out)
    assert (found.known_to_live, found.lead.value, found.verdict) == (12, 0, "unclear")
    assert "12 of the compared ids" in caveats(found)[0]


def test_later_batches_are_validated_with_the_last_period_and_keep_their_times(trained):
    count = 600
    graph = chain([f"h{n}" for n in range(count)], 0, node_time=np.arange(count) // 30 + 1.0)
    history = whole_sample(graph, Labels((np.arange(count) % 2).astype(np.int8)))
    live = trained[2].manifest.model_copy(
        update={"inputs": InputSchema(), "settings": TrainSettings(method="paper").model_dump()}
    )
    batch = chain("xyz", 0, node_time=np.full(3, 90.0))
    candidate = retrain(live, history, {"b": batch}, [DecidedNode("y", True, "b")], [], "cpu")
    folds = candidate.fitted.folds
    assert folds.after == 18 and folds.held_out[count:].all()
    assert candidate.sample.time[count:].tolist() == [90, 90, 90]
    assert candidate.validation.nodes.tolist() == np.flatnonzero(history.time >= 18).tolist()


def test_a_candidate_on_another_scale_than_the_live_model_says_so(trained):
    _, history, live = trained
    partly = replace(history, label=np.append(-1, history.label[1:]))
    new = live.manifest.model_copy(update={"method": "auto"})
    old = new.model_copy(update={"format_version": 1})
    assert "another scale" in change_of_meaning(old, partly)[0]
    assert change_of_meaning(old, history) == change_of_meaning(new, partly) == []
