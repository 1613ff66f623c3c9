"""The fast parser for wide files must read, and refuse, exactly what the usual one does."""

import numpy as np
import pytest

from sinktrace.ingest.containers import delimited, numeric_rows
from sinktrace.models.errors import InputError

WIDTH = 40
EDGES = "source,target\n007,7\n"
VALUES = np.random.default_rng(0).lognormal(0, 9, (4, WIDTH))


def nodes(changes=()):
    rows = [["id", "name", *(f"f{n}" for n in range(WIDTH))]]
    names = [("007", "Ann"), ("7", ""), ("NA", " Bo "), ("x", "é")]
    rows += [[*name, *map(str, row)] for name, row in zip(names, VALUES, strict=True)]
    for row, column, cells in changes:
        rows[row][column : column + 1] = cells
    return "".join(",".join(row) + "\n" for row in rows)


def outcome(read, text):
    try:
        reading = read(EDGES, text, features=["f*"])
    except InputError as error:
        return str(error)
    return reading.graph.features.tobytes(), reading.graph.attributes, reading.report


def test_it_reads_a_clean_file_alone(read, monkeypatch):
    monkeypatch.setattr(numeric_rows, "FEWEST_BYTES", 0)
    usual = delimited._Delimited._arrow
    monkeypatch.setattr(
        delimited._Delimited,
        "_arrow",
        lambda form, *arguments: usual(form, *arguments) if form.width == 2 else pytest.fail(),
    )

    graph = read(EDGES, nodes(), features=["f*"]).graph

    assert graph.ids.to_pylist() == ["007", "7", "NA", "x"]
    np.testing.assert_array_equal(graph.features, VALUES.astype(np.float32))


@pytest.mark.parametrize(
    "changes",
    [
        [(2, 9, [])],
        [(2, 9, ["1", "250"])],
        [(2, 9, []), (3, 9, ["1", "250"])],
        [(2, 41, ["1", ""])],
        [(2, 41, [""])],
        [(2, 0, [""])],
        [(2, 0, ["\n7"])],
        *([(2, 9, [cell])] for cell in ("", " ", " 1 ", "NaN", "inf", "1e999", "1_0", "x", '"1"')),
    ],
)
def test_it_is_as_strict_as_the_usual_parser(read, monkeypatch, changes):
    usual = outcome(read, nodes(changes))
    monkeypatch.setattr(numeric_rows, "FEWEST_BYTES", 0)

    assert outcome(read, nodes(changes)) == usual
