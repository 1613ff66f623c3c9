"""The table for many cells, against Arrow's own."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from sinktrace.ingest import cells, distinct
from sinktrace.ingest.distinct import distinct_of_many
from sinktrace.ingest.reader import read_graph
from sinktrace.models.errors import LimitError


def assert_as_arrow(text):
    expected = pc.dictionary_encode(text.combine_chunks())

    values, positions = distinct_of_many(text)

    assert values.equals(expected.dictionary)
    np.testing.assert_array_equal(positions, expected.indices)


def test_values_of_every_length_that_differ_in_one_byte_are_apart():
    words = [
        "x" * at + mark + "x" * rest
        for at in range(20)
        for rest in range(20)
        for mark in "x\0\u00e9"
    ]
    text = pa.array(np.random.default_rng(0).choice(np.array(["", *words], object), 9000))

    assert_as_arrow(pa.chunked_array([text[:0], pa.array([""]), text[5:6], text[700:], text]))


def test_values_whose_hashes_are_equal_are_apart():
    """Among 400,000 values, about 37 pairs share the 31 bits that a slot keeps."""
    numbers = 10**11 + np.random.default_rng(0).permutation(800_000) // 2

    assert_as_arrow(pa.chunked_array([pa.array(numbers).cast(pa.string())]))


def test_no_cells_give_no_values():
    assert_as_arrow(pa.chunked_array([], pa.string()))


def test_more_text_than_an_array_holds_is_refused(monkeypatch):
    monkeypatch.setattr(cells, "_MANY_CELLS", 1)
    monkeypatch.setattr(distinct, "_MOST_BYTES", 5)

    def ids(*sources):
        return read_graph(pa.table({"source": sources, "target": ["ab"] * len(sources)})).graph.ids

    assert ids("cde", "ab", "cde").to_pylist() == ["cde", "ab"]
    with pytest.raises(LimitError, match="over 2 GB of distinct ids"):
        ids("cde", "f")
