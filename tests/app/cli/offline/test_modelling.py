"""`train`, `score` and `explain`, as a data scientist runs them."""

import csv
import os
import pty
import subprocess
import sys
from contextlib import nullcontext

import pyarrow.parquet as pq
import pytest

from sinktrace.app.cli.main import main
from sinktrace.models.explain.wording import score_text
from tests.app.harness import COMMAND

EDGES = "source,target\n" + "".join(f"n{i},n{i * i % 41}\n" for i in range(60))
NODES = "id,risk\n" + "".join(f"n{i},{i % 7}\n" for i in range(60))
LABELS = "id,label\n" + "".join(f"n{i},{'licit' if i % 4 else 'illicit'}\n" for i in range(60))
TRAIN = "train --edges edges.csv --nodes nodes.csv --labels labels.csv --feature risk --out bundle"
SCORE = "score --bundle bundle --edges edges.csv --nodes nodes.csv --out"


@pytest.fixture
def sinktrace(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder of small files, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr("sinktrace.app.cli.main.quiet_interrupts", nullcontext)
    for kind, text in {"edges": EDGES, "nodes": NODES, "labels": LABELS}.items():
        (tmp_path / f"{kind}.csv").write_text(text)

    def run(command):
        monkeypatch.setattr("sys.argv", ["sinktrace", *command.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_train_score_and_explain(sinktrace, tmp_path):
    status, printed, stages = sinktrace(f"{TRAIN} --method paper")
    assert status == 0
    stages = stages.splitlines()
    assert (stages[0], stages[-1]) == ("Reading...", "Writing the bundle...")
    assert 4 < len(stages) == len(set(stages))
    for figure in (
        "Validation",
        "PR-AUC",
        "ROC-AUC",
        "F1-illicit",
        "F1-macro",
        "Recall@1%",
        "Sink",
    ):
        assert figure in printed
    assert "already exists" in sinktrace(TRAIN)[2]

    (tmp_path / "edges.csv").write_text(f"{EDGES}=1+1,n1\n")
    assert [sinktrace(f"{SCORE} scores.{form}")[0] for form in ("csv", "parquet")] == [0, 0]
    header, *rows = csv.reader((tmp_path / "scores.csv").read_text("utf-8-sig").splitlines())
    exact = pq.read_table(tmp_path / "scores.parquet").to_pylist()
    assert header[:6] == ["rank", "id", "score", "in_queue", "cluster", "in_sink_cluster"]
    assert [row[3] for row in rows] == ["true"] + ["false"] * 60
    assert [row[1] for row in rows] == [row["id"].replace("=", "'=") for row in exact]

    _, explained, _ = sinktrace(
        f"explain --bundle bundle --edges edges.csv --nodes nodes.csv {exact[0]['id']}"
    )
    assert " ".join(exact[0]["reasons"][0]["text"].split()) in " ".join(explained.split())
    assert f"\n  {exact[0]['summary']}\n" in explained

    (tmp_path / "nodes.csv").write_text(NODES.replace("risk", "other"))
    status, _, error = sinktrace(f"{SCORE} more.csv")
    assert (status, "nodes.csv lacks the feature column 'risk'" in error) == (1, True)
    assert not (tmp_path / "more.csv").exists()


def test_transfers_are_written_and_explained(sinktrace, tmp_path, bundle_dir, paper_bundle_dir):
    rows = ["t-1,a,b,1250.5,2026-03-01T09:30:00Z", ",b,c,1200,2026-03-29T10:00:00.25Z"]
    (tmp_path / "edges.csv").write_text("\n".join(["reference,source,target,amount,time", *rows]))
    given = f"--bundle {bundle_dir} --edges edges.csv"
    score = f"score {given} --out scores.csv --transfers-out"

    for command, cause in {
        f"{score} edges.csv": "--transfers-out would overwrite the input",
        f"{score} {tmp_path}/Scores.csv": "two different names",
        f"{score} t.txt": "--transfers-out must end in .csv or .parquet",
        f"{score} t.csv --bundle {paper_bundle_dir}": "scores no transfers",
    }.items():
        status, _, error = sinktrace(command)
        assert status and cause in error
    assert len(list(tmp_path.iterdir())) == 3

    assert [sinktrace(f"{score} t.{form}")[0] for form in ("csv", "parquet")] == [0, 0]
    header, *lines = (tmp_path / "t.csv").read_text().splitlines()
    written, scores = zip(*(line.rsplit(",", 1) for line in lines), strict=True)
    exact = pq.read_table(tmp_path / "t.parquet")["score"].to_pylist()
    assert (header, list(written)) == ("reference,source,target,amount,time,score", rows)
    assert list(map(float, scores)) == pytest.approx(exact)
    line = f"{score_text(exact[0])}  to 'b'; 1,250.5; 2026-03-01 09:30:00 UTC; reference 't-1'"
    assert f"Highest-scoring transfers:\n    {line}\n" in sinktrace(f"explain {given} a")[1]


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("edges", "source,target\n", "edges.csv gives an empty graph"),
        ("nodes", NODES.replace("n3,3", "n3,NaN"), "nodes.csv, line 5, column 'risk'"),
        ("nodes", f"{NODES}n3,1\n", "line 62, column 'id': 'n3' is a duplicate"),
        ("labels", LABELS.replace("n", "other"), "labels.csv"),
        ("labels", LABELS.replace("illicit", "licit"), "too small to plant schemes"),
    ],
)
def test_bad_input_gets_one_message_and_no_bundle(sinktrace, tmp_path, file, text, cause):
    (tmp_path / f"{file}.csv").write_text(text)

    status, printed, error = sinktrace(TRAIN)

    *stages, error = error.splitlines()
    assert (status, printed, all(line.endswith("...") for line in stages)) == (1, "", True)
    assert cause in error
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.usefixtures("short_training")
def test_a_terminal_shows_progress(sinktrace):
    ours, theirs = pty.openpty()
    command = [COMMAND, *TRAIN.split(), "--method", "paper"]
    environment, shown = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        while b"Wrote bundle" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)

    assert process.returncode == 0
    assert "━".encode() in shown
    assert shown.index(b"Starting") < shown.index(b"Reading")


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_progress_that_cannot_be_written_does_not_stop_the_work(redirection):
    program = (
        "from sinktrace.app.cli.common.progress import showing_progress\n"
        "from sinktrace.models.progress import begin_stage\n"
        "with showing_progress(or_lines=True): begin_stage('reading')\n"
        "print('done')"
    )
    command = ["sh", "-c", f'"$0" -c "$1" {redirection}', sys.executable, program]

    assert subprocess.run(command, stdout=subprocess.PIPE, timeout=60).stdout == b"done\n"
