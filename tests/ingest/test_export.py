import csv
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sinktrace.ingest import export
from sinktrace.ingest.export import csv_chunks, write_table
from sinktrace.models.errors import InputError


def as_csv(table):
    return b"".join(csv_chunks(table)).decode()


def test_writes_each_kind_of_column(monkeypatch):
    monkeypatch.setattr(export, "ROWS_PER_CHUNK", 1)
    table = pa.table(
        {
            "id": ["007", 'a,"b"'],
            "score": [-0.5, float("nan")],
            "in_queue": [True, False],
            "patterns": [["fan-in", "cycle"], []],
            "reasons": [None, [{"text": "=many", "weight": 1.0}]],
        }
    )
    assert as_csv(table) == (
        'id,score,in_queue,patterns,reasons\n007,-0.5,true,"fan-in; cycle",\n'
        '"a,""b""",,false,,\'=many\n'
    )
    assert as_csv(table[:0]) == "id,score,in_queue,patterns,reasons\n"


@pytest.mark.parametrize(
    "text",
    ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r=1", "\n1", "\uff1d1", "\u3000\uff20a"],
)
def test_text_that_a_spreadsheet_would_run_stays_text(text):
    rows = list(csv.reader(io.StringIO(as_csv(pa.table({text: [text]})), newline="")))
    assert rows == [["'" + text]] * 2


def test_parquet_is_exact_and_a_failure_leaves_the_old_file(tmp_path):
    table, path = pa.table({"id": ["=1"]}), tmp_path / "scores.parquet"
    write_table(table, path)
    with pytest.raises(pa.ArrowException):
        write_table(pa.table({"empty": pa.array([{}], pa.struct([]))}), path)
    with pytest.raises(InputError, match="must end in"):
        write_table(table, tmp_path / "scores.txt")
    assert pq.read_table(path) == table and list(tmp_path.iterdir()) == [path]
