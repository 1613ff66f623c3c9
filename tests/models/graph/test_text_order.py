import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from sinktrace.models.graph.text_order import text_order
from sinktrace.models.scoring.ranking import rank_order


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
@pytest.mark.parametrize("beginning", ["", "0x", "a long and shared beginning é"])
@pytest.mark.parametrize("count", [0, 1, 2, 2000])
def test_texts_are_in_the_order_of_their_bytes_and_equal_ones_keep_theirs(kind, beginning, count):
    random, pieces = np.random.default_rng(count), ["\0", "a", "é", "ê", "𝄞", "12345678"]
    picks = (random.integers(len(pieces), size=random.integers(6)) for _ in range(count))
    texts = [beginning + "".join(pieces[at] for at in each) for each in picks]

    order = text_order(pa.array(["sliced off", *texts], kind)[1:])

    assert order.tolist() == sorted(range(count), key=lambda at: texts[at].encode())


def test_a_ranking_breaks_ties_by_id_and_puts_unknown_scores_last():
    random = np.random.default_rng(0)
    score = random.choice([0.0, -0.0, 0.5, np.nan, *random.random(300)], 500)
    ids = pa.array(random.permutation(500).astype(str))

    keys = [("score", "descending"), ("id", "ascending")]
    expected = pc.sort_indices(pa.table({"score": score, "id": ids}), keys)
    assert rank_order(score, ids).tolist() == expected.to_pylist()
