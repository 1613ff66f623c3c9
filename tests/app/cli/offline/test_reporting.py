import json

import pytest
from click.testing import CliRunner

from sinktrace.app.cli.commands import cli
from sinktrace.ingest.export import write_table
from sinktrace.models.errors import InputError
from sinktrace.models.manifest import read_manifest
from tests.training.histories import stepped_tables

KINDS = ("edges", "nodes", "labels")


def sinktrace(command, data, *options):
    files = [f"--{kind}={data / kind}.csv" for kind in KINDS]
    result = CliRunner().invoke(cli, [command, *files, *map(str, options)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def stepped_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stepped")
    for kind, table in zip(KINDS, stepped_tables(steps=10, no_illicit_in=[9]), strict=True):
        write_table(table, folder / f"{kind}.csv")
    return folder


def test_evaluate_writes_the_report_and_prints_its_figures(bundle_dir, batch_dir, tmp_path):
    output = sinktrace("evaluate", batch_dir, "--bundle", bundle_dir, "--out", tmp_path)
    test = json.loads((tmp_path / "report.json").read_text())["test"]
    assert f"{test['headline']['pr_auc']['value']:.4f}" in output
    assert test["data"]["illicit"] == (batch_dir / "labels.csv").read_text().count(",illicit")
    page = (tmp_path / "report.html").read_text()
    assert read_manifest(bundle_dir).version in page
    assert "labelled nodes have no time" in page
    assert "The others lie outside it" in page


def test_evaluate_never_overwrites_a_bundles_own_report(bundle_dir, batch_dir):
    with pytest.raises(InputError, match="already exists"):
        sinktrace("evaluate", batch_dir, "--bundle", bundle_dir, "--out", bundle_dir)
    assert "report.html" in read_manifest(bundle_dir).files


@pytest.mark.usefixtures("short_training")
def test_backtest_prints_and_writes_every_period(stepped_dir, tmp_path):
    options = ("--method=paper", "--start=8", "--period=1", "--out", tmp_path)
    output = sinktrace("backtest", stepped_dir, *options)
    empty, tested = json.loads((tmp_path / "backtest.json").read_text())["periods"]
    assert empty["frozen"] is None
    for shown in (output, (tmp_path / "backtest.html").read_text()):
        assert "no illicit labels" in shown
        assert f"{tested['retrained']['pr_auc']['value']:.3f}" in shown


@pytest.mark.slow
@pytest.mark.usefixtures("short_training")
def test_reproduce_runs_in_parallel_and_marks_other_data_as_not_comparable(stepped_dir, tmp_path):
    options = ("--until=8", "--seeds=2", "--jobs=2", "--out", tmp_path)
    output = sinktrace("reproduce", stepped_dir, *options)
    result = json.loads((tmp_path / "reproduction.json").read_text())
    assert [len(each["trials"]) for each in result["findings"]["configurations"]] == [2] * 7
    assert result["verdict"] in output
    assert output.count("not comparable") == sum(map(len, result["comparisons"].values()))
    assert (tmp_path / "reproduction.html").read_text().count("<img") == 8
