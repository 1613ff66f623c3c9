"""A small batch is mostly imports, so a command must load only what it needs."""

import subprocess
import sys

import pytest

# The exit handler is registered before the command's own, so it runs only on a full teardown.
PROGRAM = """
import atexit, sys
from sinktrace.app.cli.main import main
atexit.register(print, "torn down")
try:
    main()
finally:
    atexit.register(lambda: print(*sys.modules))
"""
NEVER = {
    *("xgboost", "sklearn", "scipy.stats", "scipy.optimize", "torch_geometric", "torch._dynamo"),
    *("networkx", "matplotlib", "jinja2", "rich", "joblib"),
    *("fastapi", "starlette", "sqlalchemy", "dbos", "fsspec", "httpx2"),
}


def run(*arguments):
    command = [sys.executable, "-c", PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_scoring_loads_no_library_of_training_or_of_the_service(bundle_dir, batch_dir, tmp_path):
    out = tmp_path / "scores.csv"

    result = run("score", "--bundle", bundle_dir, "--edges", batch_dir / "edges.csv", "--out", out)

    assert (result.returncode, result.stderr) == (0, "")
    *_, said, last = result.stdout.splitlines()
    assert said.startswith(f"Scored {len(out.read_text().splitlines()) - 1:,} nodes")
    loaded = set(last.split())
    assert {"torch", "numba"} <= loaded
    assert not loaded & {*NEVER, "sinktrace.training.tracing", "sinktrace.training.fit"}


@pytest.mark.parametrize(("text", "status"), [("source,target\na,b\n", 0), ("source,target\n", 1)])
def test_reading_loads_no_compiler_and_ends_with_its_own_status(tmp_path, text, status):
    (tmp_path / "edges.csv").write_text(text)

    result = run("inspect", "--edges", tmp_path / "edges.csv")

    assert (result.returncode, "torn down" in result.stdout) == (status, status != 0)
    loaded = set(result.stdout.split())
    assert "pyarrow" in loaded
    assert not loaded & {*NEVER, "torch", "numba", "scipy"} - {"rich"}
