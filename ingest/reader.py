"""Files and frames in, a graph and its labels out."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pcsv

from sinktrace.ingest.options import Limits, ReadOptions
from sinktrace.ingest.report import ReadReport
from sinktrace.ingest.sources import NamedFile, Records, Source
from sinktrace.models.errors import InputError
from sinktrace.models.graph import Graph, Labels

_NAMES = {"txId1": "source", "txId2": "target", "txId": "id", "time_step": "time", "class": "label"}


@dataclass(frozen=True)
class Reading:
    graph: Graph
    labels: Labels | None
    report: ReadReport
    set_aside: pa.Table


def _load(source: Any, options: ReadOptions) -> pa.Table:
    if isinstance(source, Records):
        table = pa.Table.from_pylist(source.rows)
    elif isinstance(source, str | Path | NamedFile):
        path = Path(source.path if isinstance(source, NamedFile) else source)
        with path.open("rb") as file:
            bare = file.readline().count(b",") == 166
        names = ["id", "time", *(f"feature_{i}" for i in range(1, 166))] if bare else None
        text = dict.fromkeys(["source", "target", "id", "txId", "txId1", "txId2"], pa.string())
        table = pcsv.read_csv(
            path,
            pcsv.ReadOptions(column_names=names),
            convert_options=pcsv.ConvertOptions(column_types=text),
        )
    else:
        table = pa.table(source)
    renamed = _NAMES | {column: role for role, column in options.columns.items()}
    return table.rename_columns([renamed.get(name, name) for name in table.column_names])


def _numbers(table: pa.Table | None, name: str) -> Any:
    if table is None or name not in table.column_names:
        return None
    column = table[name]
    if pa.types.is_temporal(column.type):
        return column.cast(pa.timestamp("us", "UTC")).cast(pa.int64()).to_numpy() / 1e6
    return column.cast(pa.float64()).to_numpy()


def read_graph(
    edges: Source,
    nodes: Source | None = None,
    labels: Source | None = None,
    options: ReadOptions | None = None,
    limits: Limits | None = None,
) -> Reading:
    try:
        return _read(edges, nodes, labels, options or ReadOptions())
    except (pa.ArrowException, KeyError) as error:
        raise InputError(str(error)) from None


def _read(edges: Any, nodes: Any, labels: Any, options: ReadOptions) -> Reading:
    e = _load(edges, options)
    n = None if nodes is None else _load(nodes, options)
    parts = ([] if n is None else [n["id"]]) + [e["source"], e["target"]]
    ids = pc.unique(pa.concat_arrays([p.cast(pa.string()).combine_chunks() for p in parts]))
    if not len(ids):
        raise InputError("The graph is empty.")

    def at(column: Any) -> Any:
        return pc.index_in(column.cast(pa.string()), ids).fill_null(-1).to_numpy()

    def padded(values: Any) -> Any:
        if values is None:
            return None
        return np.concatenate([values, np.full(len(ids) - len(values), np.nan)])

    wanted = ("feature_*",) if options.features is None else options.features
    columns = [] if n is None else n.column_names
    names = tuple(c for c in columns if any(fnmatchcase(c, w) for w in wanted))
    features = None
    if names:
        features = np.stack([padded(_numbers(n, c)) for c in names], 1).astype(np.float32)
    time, node_time = _numbers(e, "time"), padded(_numbers(n, "time"))
    some = time if time is not None else node_time
    amount = _numbers(e, "amount")
    graph = Graph(
        ids,
        at(e["source"]),
        at(e["target"]),
        amount=amount,
        time=time,
        node_time=node_time,
        time_unit="seconds" if some is not None and np.nanmax(some) > 1e8 else None,
        features=features,
        feature_names=names,
    )
    known = None
    if labels is not None:
        table = _load(labels, options)
        words = {"illicit": 1, "1": 1, "licit": 0, "2": 0}
        value = np.full(len(ids) + 1, -1, np.int8)
        value[at(table["id"])] = [words.get(str(w), -1) for w in table["label"].to_pylist()]
        known = Labels(value[:-1])
    total = None if amount is None else float(np.nansum(amount))
    report = ReadReport(nodes=len(ids), edges=len(e), set_aside=0, total_amount=total)
    schema = {"file": pa.string(), "line": pa.int64(), "reason": pa.string(), "row": pa.string()}
    return Reading(graph, known, report, pa.schema(schema).empty_table())
