"""Training on planted schemes: with no labels, a few, or confirmed cases alone."""

import base64
import json
import re

import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner

from sinktrace.app.cli.commands import cli
from sinktrace.ingest.reader import read_graph
from sinktrace.models.bundle import load_bundle
from sinktrace.models.errors import InputError
from sinktrace.models.graph import Labels
from sinktrace.models.manifest import read_manifest, sha256
from sinktrace.models.scoring.scores import score
from sinktrace.training.data import planting
from sinktrace.training.data.simulate import simulate
from sinktrace.training.evaluate.schema import PLANTED_CAUTION
from sinktrace.training.report.reevaluation import read_report
from sinktrace.training.settings import TrainSettings
from sinktrace.training.train import train

HISTORY = simulate(accounts=500, seed=1)


@pytest.fixture(scope="module", autouse=True)
def _with_copies():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planting, "ENOUGH_ACCOUNTS", 800)
        yield


def plotted_text(page):
    plots = (base64.b64decode(each).decode() for each in re.findall(r'base64,([^"]+)', page))
    return " ".join(text for plot in plots for text in re.findall(r">([^<]+)</text>", plot))


def run(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """The folder of the files and of the `bundle`, and what `train` printed."""
    HISTORY.write(folder := tmp_path_factory.mktemp("planted"))
    return folder, run("train", "--edges", folder / "edges.csv", "--out", folder / "bundle")


@pytest.mark.slow
def test_every_figure_is_said_to_be_on_planted_schemes_and_no_node_is_called_licit(first):
    folder, printed = first
    page = (folder / "bundle/report.html").read_text()
    report = json.loads((folder / "bundle/report.json").read_text())
    text = re.sub(r'base64,[^"]+', "", page).replace("<th>Labelled</th><th>Illicit</th>", "", 1)
    words = text + plotted_text(page)

    assert page.index(PLANTED_CAUTION) < page.index("Model version")
    assert report["caution"].startswith(PLANTED_CAUTION) and PLANTED_CAUTION in printed
    assert report["validation"]["measured_on"] == "planted schemes"
    assert report["training"]["data"]["labelled"] == 0
    assert report["training"]["communities"]["accounts"] == report["validation"]["data"]["illicit"]
    assert not re.findall(r"(?i).{0,40}(?:licit|labelled).{0,40}", words + printed)
    headings = dict(re.findall(r'<h2 id="(\w+)">(.*?)</h2>', page))
    plain = {name for name, text in headings.items() if not text.endswith("on planted schemes")}
    assert plain == {"data", "choice", "limits"}
    plots = re.findall(r"<img [^>]*>", page)
    assert len(plots) == 4 and all("on planted schemes" in plotted_text(each) for each in plots)


@pytest.mark.slow
def test_the_bundle_names_its_files(first):
    edges, bundle = first[0] / "edges.csv", first[0] / "bundle"
    manifest, [file] = read_manifest(bundle), read_report(bundle).provenance.files

    assert file.sha256 == manifest.training_data["edges"] == sha256(edges.read_bytes())
    assert (file.file_name, manifest.learned_from) == ("edges.csv", "planted")


@pytest.mark.slow
def test_typical_values_are_of_the_real_graph(first):
    model = load_bundle(first[0] / "bundle", "cpu").model
    view = model.view(read_graph(first[0] / "edges.csv").graph)

    medians = view.derived.nanmedian(0).values.numpy()

    np.testing.assert_allclose(model.typical["own"].numpy(), medians, rtol=1e-5)


@pytest.mark.slow
def test_the_order_of_rows_does_not_change_the_bundle(first, tmp_path):
    edges = first[0] / "edges.csv"
    header, *rows = edges.read_text().splitlines()
    (tmp_path / "e.csv").write_text(
        "\n".join([header, *np.random.default_rng(0).permutation(rows)])
    )

    trained = train(read_graph(tmp_path / "e.csv").graph, provenance=read_graph(edges).provenance)

    assert trained.save(tmp_path / "b").version == read_manifest(first[0] / "bundle").version


@pytest.mark.slow
def test_an_evaluation_on_real_labels_keeps_them_apart_from_planted_schemes(first, tmp_path):
    folder = first[0]
    files = ("--edges", folder / "edges.csv", "--labels", folder / "labels.csv")

    printed = run("evaluate", "--bundle", folder / "bundle", *files, "--out", tmp_path)

    page, report = (
        (tmp_path / "report.html").read_text(),
        json.loads((tmp_path / "report.json").read_text()),
    )
    assert "<th>Test on real labels</th><th>Validation on planted schemes</th>" in page
    assert report["test"]["measured_on"] == "labels" != report["validation"]["measured_on"]
    assert report["test"]["headline"]["pr_auc"]["value"] > 0.15
    for text in (page, printed):
        assert PLANTED_CAUTION in text and "learned no labels" in text
    assert "not been tested" not in page


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "confirmed", "settings"),
    [
        (["amount"], 3, {}),
        (["time"], 200, {"until": "2026-01-24"}),
        ([], 0, {}),
        (["amount", "time"], 0, {"window": "14d", "until": "2026-01-15"}),
    ],
)
def test_any_columns_and_any_number_of_confirmed_cases_train(
    columns, confirmed, settings, tmp_path
):
    edges = HISTORY.edges.select(["source", "target", *columns])
    ids = edges["source"].unique()[:confirmed]
    cases = pa.table({"id": ids, "label": ["illicit"] * confirmed}) if confirmed else None
    reading = read_graph(edges, labels=cases)

    trained = train(reading.graph, reading.labels, TrainSettings(**settings), "cpu")

    manifest, report = trained.save(tmp_path / "b"), trained.report
    assert manifest.learned_from == ("both" if confirmed else "planted")
    assert report.test is None and report.training.data.illicit == confirmed
    assert any("until" in note for note in trained.notes) == ("until" in settings)
    assert report.validation.data.illicit == report.training.planting.members
    assert set(trained.validation.ids.to_pylist()).isdisjoint(ids.to_pylist())
    assert (manifest.inputs.uses_amounts, manifest.inputs.uses_times) == (
        "amount" in columns,
        "time" in columns,
    )
    if "window" in settings:
        assert manifest.inputs.span == pytest.approx(14 * 86400, rel=0.02)
    else:
        assert score(load_bundle(tmp_path / "b", "cpu"), reading.graph).summary.queue_size == 6


@pytest.mark.parametrize(
    ("rows", "method", "refusal"),
    [(30, "auto", "too small to plant"), (None, "paper", "paper's method needs labels")],
)
def test_what_cannot_be_planted_is_refused(rows, method, refusal):
    with pytest.raises(InputError, match=refusal):
        train(read_graph(HISTORY.edges.slice(0, rows)).graph, None, TrainSettings(method=method))


def test_a_large_graph_with_three_cases_and_all_else_licit_is_not_called_small():
    graph = read_graph(HISTORY.edges).graph
    labels = Labels((np.arange(graph.node_count) < 3).astype(np.int8))
    with pytest.raises(InputError, match=f"{graph.node_count - 3} are licit. Give the illicit"):
        train(graph, labels)
