"""The simulated files that the clients send."""

import gzip
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sinktrace.ingest.export import csv_chunks
from sinktrace.training.data.simulate import simulate

# The accounts of each separate economy. Only several economies can be split into shards.
_BATCHES = ([100], [200], [400], [100, 100], [300, 300])
_LEDGERS = ([320], [150], [250, 250])
_FORMS = ("csv", "csv.gz", "parquet", "json")
ONE_OFFS = len(_BATCHES) * len(_FORMS)
HISTORY_DAYS, LAST_DAY = 30, 55
_START = pd.Timestamp("2026-03-01")


def _economies(sizes: list[int], number: int, days: int) -> pa.Table:
    """No two numbers share an account."""
    return pa.concat_tables(
        simulate(accounts, days, seed, str(_START.date()), first_id=1000 * seed).edges
        for seed, accounts in enumerate(sizes, 2 * number + 1)
    )


@dataclass(frozen=True)
class OneOff:
    """`file` holds the same edges as the `request`."""

    request: dict[str, Any] = field(compare=False)
    file: Path


def one_off(number: int, folder: Path) -> OneOff:
    edges = _economies(_BATCHES[number % len(_BATCHES)], number, HISTORY_DAYS)
    text, form = b"".join(csv_chunks(edges)), _FORMS[number % len(_FORMS)]
    file = folder / f"edges-{number}.{'csv' if form == 'json' else form}"
    if form == "parquet":
        pq.write_table(edges, file)
    else:
        file.write_bytes(gzip.compress(text) if form == "csv.gz" else text)
    if form == "json":
        rows = edges.set_column(edges.column_names.index("time"), "time", edges["time"].cast("str"))
        return OneOff({"json": {"edges": rows.to_pylist()}}, file)
    return OneOff({"files": {"edges": (file.name, file.read_bytes())}}, file)


class Feed:
    """One ledger's transfers. Days count from 1, and those up to `sent_until` have been sent."""

    def __init__(self, number: int) -> None:
        self.name, self.sent_until = f"ledger-{number}", 0
        sizes = _LEDGERS[number % len(_LEDGERS)]
        self._edges = _economies(sizes, ONE_OFFS + number, LAST_DAY).to_pandas()
        self._day = (self._edges["time"] - _START).dt.days + 1
        # Busy enough to deal again every few days, and no hubs.
        self.listed = set(self._edges["source"].value_counts().index[20:22])

    def days(self, first: int, last: int) -> pd.DataFrame:
        return self._edges[self._day.between(first, last)]

    @property
    def sent(self) -> pd.DataFrame:
        return self.days(1, self.sent_until)


def date_of(day: int) -> str:
    return str((_START + pd.Timedelta(days=day - 1)).date())
