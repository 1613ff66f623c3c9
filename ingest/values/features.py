"""The node columns that feed the model, streamed into one float32 matrix."""

from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.ingest.cells import Cells, Place, flags, is_number, listed, matches, quoted, text_of
from sinktrace.ingest.columns.names import usual_role
from sinktrace.ingest.columns.plan import Plan
from sinktrace.ingest.currencies import asset_code
from sinktrace.ingest.formats.table import Block
from sinktrace.ingest.options import ReadOptions
from sinktrace.ingest.values.numerals import NumberReader
from sinktrace.models.errors import InputError
from sinktrace.models.graph import Array

_CELLS_IN_CACHE = 2**17
_FLAG_WORDS = pa.array(["false", "true", "no", "yes", "n", "y"])


def layout_features(plan: Plan) -> list[int]:
    patterns = [pattern.casefold() for pattern in plan.layout.features]
    names = plan.table.columns
    return [
        position
        for position in plan.unused()
        if any(fnmatchcase(names[position].casefold(), pattern) for pattern in patterns)
    ]


def choose_features(plan: Plan, options: ReadOptions) -> list[tuple[str, int]]:
    """Each feature's name and column, in the order asked for."""
    table = plan.table
    if options.features is None:
        chosen = {position: table.columns[position] for position in layout_features(plan)}
    else:
        chosen, missing = {}, []
        for wanted in options.features:
            found = _named(wanted, plan, options)
            missing += [] if found else [wanted]
            chosen = chosen | {at: name for at, name in found.items() if at not in chosen}
        if missing:
            raise InputError(
                f"{table.name} lacks the feature column{'s' * (len(missing) > 1)} "
                f"{listed(missing)}. Its columns are {listed(table.columns)}."
            )
    if twice := [name for name in chosen.values() if table.columns.count(name) > 1]:
        raise InputError(f"{table.name} has more than one column named {quoted(twice[0])}.")
    return [(name, position) for position, name in chosen.items()]


def _named(wanted: str, plan: Plan, options: ReadOptions) -> dict[int, str]:
    names, folded = plan.table.columns, wanted.strip().casefold()
    exact = [at for at, name in enumerate(names) if name == wanted] or [
        at for at, name in enumerate(names) if name.strip().casefold() == folded
    ]
    if exact and exact[0] in plan.roles.values():
        raise InputError(
            f"{plan.table.name}: column {quoted(wanted)} holds the nodes' ids, owners or times, "
            "which never feed a model."
        )
    if exact:
        return dict.fromkeys(exact, wanted if len(exact) == 1 else names[exact[0]])
    # A pattern never takes in the label: the model would learn nothing else.
    label = options.columns.get("labels.label", options.columns.get("label", "")).casefold()
    return {
        at: names[at]
        for at in plan.unused()
        if fnmatchcase(names[at].casefold(), folded)
        and names[at].casefold() not in ("", label)
        and usual_role(names[at], "labels") != "label"
    }


class FeatureMatrix:
    """Grows in place, so that a large file needs little memory beyond its matrix."""

    def __init__(self, plan: Plan, positions: list[int], options: ReadOptions) -> None:
        # 5% spare rows. The system gives no memory to pages that are never written.
        self.values: Array = np.empty((round(1.05 * plan.table.rows), len(positions)), np.float32)
        self._filled = 0
        self._positions, self._from_text = positions, not plan.table.typed
        self._places = [plan.table.place(position) for position in positions]
        presumed = "." if plan.layout.roles else plan.table.decimal
        self._readers = [
            NumberReader(None, options.decimal, presumed, lenient=False) for _ in positions
        ]

    def add(self, block: Block) -> None:
        start, columns = self._filled, [block.columns[at] for at in self._positions]
        for at, values in enumerate(columns):
            if values.type != pa.float64():
                cells = Cells(_flags_as_digits(values), block.lines, self._places[at])
                columns[at] = pa.array(self._readers[at].read(cells, start), from_pandas=True)
        self._filled += len(block.lines)
        if self._filled > len(self.values):
            self.values.resize((self._filled, len(columns)), refcheck=False)
        rows = self.values[start : self._filled]
        batch = pa.RecordBatch.from_arrays(columns, [""] * len(columns))
        step = _CELLS_IN_CACHE // len(columns) + 1
        with np.errstate(over="ignore"):
            for at in range(0, len(rows), step):
                # NumPy turns the columns into rows sooner than Arrow does.
                part = batch.slice(at, step).to_tensor(null_to_nan=True, row_major=False)
                rows[at : at + step] = part.to_numpy()
        self._check_finite(rows, columns, block)

    def _check_finite(self, matrix: Array, columns: list[pa.Array], block: Block) -> None:
        if np.isfinite(matrix).all():
            return
        for at in np.flatnonzero(~np.isfinite(matrix).all(axis=0)):
            cells = Cells(columns[at], block.lines, self._places[at])
            cells.refuse_any(np.isinf(matrix[:, at]), "is infinite, or too large for a feature.")
            spelled_out = flags(pc.is_nan(columns[at]))
            if self._from_text and spelled_out.any():
                raise self._places[at].refusal(
                    block.lines[spelled_out.argmax()],
                    "'NaN' is not a number. Leave the cell empty where a value is missing.",
                )

    def settle(self) -> None:
        for at, reader in enumerate(self._readers):
            for rows, right in reader.corrections():
                self.values[rows, at] = right
            if len({asset_code(unit) for unit in reader.units[1:]}) > 1:
                place = self._places[at]
                raise InputError(
                    f"{place.file}: feature {quoted(place.column)} mixes the currencies "
                    f"{listed(reader.units[1:])}."
                )

    def keep(self, wanted: Array) -> None:
        self.values = self.values[wanted]
        self._filled = len(self.values)

    def resize(self, rows: int) -> None:
        self.values.resize((rows, len(self._positions)), refcheck=False)
        self.values[self._filled :] = np.nan
        self._filled = rows


def feature_from_text(text: pa.Array) -> Array | None:
    """Of a column that was kept as text. None unless each cell is a number beyond doubt."""
    reader = NumberReader(None, None, None, lenient=False)
    cells = Cells(_flags_as_digits(text.fill_null("")), np.arange(len(text)), Place("", "", ""))
    try:
        values = np.array(reader.read(cells, 0))
        for rows, right in reader.corrections():
            values[rows] = right
    except InputError:
        return None
    return values.astype(np.float32)


def _flags_as_digits(values: pa.Array) -> pa.Array:
    if is_number(values) or matches(text_of(values[:1]), r"\d").any():
        return values
    text = pc.ascii_lower(text_of(values))
    word = pc.index_in(text, _FLAG_WORDS)
    if word.null_count == len(word) or word.null_count != pc.sum(pc.equal(text, "")).as_py():
        return values
    return pc.bit_wise_and(word, 1)
