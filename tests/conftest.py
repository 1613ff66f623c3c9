import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def datasets():
    folder = os.environ.get("SINKTRACE_DATASETS")
    if not folder:
        pytest.skip("SINKTRACE_DATASETS does not name the folder of public data sets")
    return Path(folder).resolve()


def _trained_on_simulation(folder, method, columns):
    from sinktrace.ingest.reader import read_graph
    from sinktrace.training.settings import TrainSettings
    from sinktrace.training.simulate import simulate
    from sinktrace.training.train import train

    history = simulate(accounts=1000, seed=1)
    reading = read_graph(history.edges.select(columns), history.nodes, history.labels)
    train(reading.graph, reading.labels, TrainSettings(method=method), "cpu").save(folder)
    return folder


@pytest.fixture(scope="session")
def bundle_dir(tmp_path_factory):
    """The default method, trained on 30 simulated days with amounts and times."""
    folder = tmp_path_factory.mktemp("bundle") / "auto"
    return _trained_on_simulation(folder, "auto", ["source", "target", "amount", "time"])


@pytest.fixture(scope="session")
def paper_bundle_dir(tmp_path_factory):
    """The paper's method on topology alone, so it scores any edge list."""
    folder = tmp_path_factory.mktemp("bundle") / "paper"
    return _trained_on_simulation(folder, "paper", ["source", "target"])


@pytest.fixture(scope="session")
def batch_dir(tmp_path_factory):
    """edges.csv, nodes.csv and labels.csv of 30 later simulated days."""
    from sinktrace.training.simulate import simulate

    folder = tmp_path_factory.mktemp("batch")
    simulate(accounts=1000, seed=2, start="2026-02-01").write(folder)
    return folder
