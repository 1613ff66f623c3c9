"""A column of times, whether typed, written as dates, or given as plain numbers."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sinktrace.ingest.cells import (
    MIXED,
    NOTHING,
    Cells,
    Column,
    Place,
    blank_as_null,
    converted,
    distinct,
    flags,
    floats,
    is_number,
    matches,
    quoted,
    says_nothing,
    text_of,
)
from sinktrace.ingest.options import DateOrder, ReadOptions, TimeFormat
from sinktrace.ingest.values.dates import (
    DAY,
    Clocks,
    day_readings,
    read_clocks,
    split_dates,
)
from sinktrace.ingest.values.numerals import NumberReader
from sinktrace.ingest.values.numeric_times import EMPTY_OR_SET_ASIDE, MICROS_IN, numbers_as_times
from sinktrace.ingest.zones import UnclearZoneError, Zone, header_zone, parse_zone, to_utc
from sinktrace.models.errors import InputError
from sinktrace.models.graph import Array, TimeUnit
from sinktrace.models.mentions import column_option, option

_NUMBER = r"^[-+]?(\d+([.,]\d+)?([eE][-+]?\d+)?|\d{1,3}([,. \x{a0}\x{202f}]\d{3})+([.,]\d+)?)$"
_EARLIEST, _LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1900, 2200))


@dataclass(frozen=True)
class Times:
    """`whole_days`: all are at midnight as written. `zoned`: the file states their zone."""

    values: Array
    unit: TimeUnit | None
    place: Place
    whole_days: bool = False
    zoned: bool = False


def spell_time(value: float, unit: TimeUnit | None) -> str:
    if unit != "seconds":
        return f"{value:.15g}"
    moment = datetime(1970, 1, 1) + timedelta(seconds=value)
    return moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds") + " UTC"


def read_times(
    column: Column,
    options: ReadOptions,
    time_format: TimeFormat | None = None,
    clock: Column | None = None,
    placeholders: bool = False,
    zones: Column | None = None,
    title: str = "",
) -> Times | None:
    """The column's times, or None where it holds none. `time_format` is what a layout says.

    A zone is taken from the cell, the header, the column of `zones` or the file's `title`, in that
    order. `placeholders` lets through the likes of epoch 0 and the year 9999, for a caller that
    only wants to know which rows to set aside.
    """
    found = _Found(column, options)
    found.settle_days()
    numbered = ~np.isnan(found.numbers)
    if numbered.any():
        stated = options.time_format or time_format
        values, form = numbers_as_times(found.numbers, column, stated, placeholders)
        if form in (None, "steps"):
            column.refuse_any(~np.isnan(found.micros), "is a date in a column of plain numbers.")
            if clock is not None:
                clock.refuse_any(numbered, _no_clock(column, clock))
            return Times(values, "steps" if form else None, column.place)
        found.micros[numbered] = values[numbered]
        found.local[numbered] = form in ("yyyymmdd", "excel")
    if np.isnan(found.micros).all():
        return None
    if placeholders:
        found.micros = found.micros.clip(_EARLIEST * 1e6, (_LATEST - DAY) * 1e6)
    column.refuse_any(
        (found.micros < _EARLIEST * 1e6) | (found.micros >= _LATEST * 1e6),
        f"is not a time between the years 1900 and 2200. {EMPTY_OR_SET_ASIDE}",
    )
    if clock is not None:
        found.add_clock(clock)
    whole_days = _at_midnight(found.micros[:64]) and _at_midnight(found.micros)
    for part in (clock, column):
        if part is not None and found.local.any():
            found.move([_zone_in_header(part.place, options)])
    if zones is not None and found.local.any():
        found.move(*_zones_in_column(zones, found.local, options))
    if title and found.local.any():
        found.move([_zone_in_header(replace(column.place, column=title), options)])
    zoned = not found.local.any()
    found.move([options.timezone])
    found.micros /= 1e6
    return Times(found.micros, "seconds", column.place, whole_days, zoned)


def _at_midnight(micros: Array) -> bool:
    return not (np.nan_to_num(micros) % (DAY * 1e6)).any()


def _zone_in_header(place: Place, options: ReadOptions) -> Zone:
    try:
        return header_zone(place.column, options.timezone)
    except UnclearZoneError as error:
        if options.timezone != "UTC":
            return None
        raise InputError(
            f"{place.file}, column {quoted(place.column)}: {quoted(error)} is no zone that has "
            f"one meaning. Name it with {option('timezone')}."
        ) from None


def _zones_in_column(
    column: Column, needed: Array, options: ReadOptions
) -> tuple[list[Zone], Array]:
    names, which = distinct(column.text())
    zones: list[Zone] = [None] * len(names)
    for at in np.unique(which[needed]):
        name = names[at].as_py()
        try:
            zones[at] = parse_zone(name * (name.lower() not in NOTHING), options.timezone != "UTC")
        except UnclearZoneError:
            column.refuse_any(
                (which == at) & needed,
                f"is no zone that has one meaning. Name it with {option('timezone')}, or give "
                f"{column_option('zone', '')} to ignore the column.",
            )
    return zones, which


def _no_clock(column: Column, clock: Column) -> str:
    first, second = column.place.column, clock.place.column
    return (
        f"is not a time of day to add to {quoted(first)}. If either column holds the whole time, "
        f"choose with {column_option('time', first)} or {column_option('time', second)}."
    )


class _Found:
    """Each cell as microseconds, which are wall-clock time where `local`, or as a plain number."""

    def __init__(self, column: Column, options: ReadOptions) -> None:
        self.column, self.options = column, options
        self.micros = np.full(len(column), np.nan)
        self.numbers = np.full(len(column), np.nan)
        self.local = np.zeros(len(column), bool)
        self._written: list[tuple[Array, pa.Array, Clocks]] = []
        self._reader = NumberReader(fallback=options.decimal, presumed=".")
        figures, start = [], 0
        for part in column:
            figures += self._read(part, np.arange(start, start + len(part)))
            start += len(part)
        self._read_figures(figures)

    def _read(self, cells: Cells, rows: Array) -> list[tuple[Cells, Array]]:
        """Takes the part's dates, and returns those of its cells that are numbers."""
        values = cells.values
        if is_number(values) or pa.types.is_decimal(values.type):
            return [(cells, rows)]
        if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
            self._take_typed(values, rows)
            return []
        if pa.types.is_duration(values.type):
            cells.refuse_any(flags(values.is_valid()), "is a length of time, not a date or a step.")
        text = text_of(values)
        nullable = blank_as_null(text)
        if converted(nullable, pa.float64()) is not None:
            return [(cells, rows)]
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            if (typed := converted(nullable, kind)) is not None:
                self._take_typed(typed, rows)
                return []
        numeric = matches(text, _NUMBER)
        if values.type == MIXED:
            numeric = numeric | ~np.isnan(floats(values.field("number")))
        if (written := ~numeric & ~says_nothing(text)).any():
            days, clocks = split_dates(cells.where(written), self.options.timezone != "UTC")
            self._written.append((rows[written], pc.dictionary_encode(days), clocks))
        return [(cells.where(numeric), rows[numeric])]

    def _take_typed(self, values: pa.Array, rows: Array) -> None:
        if pa.types.is_date(values.type):
            values = values.cast(pa.timestamp("ms"))
        self.micros[rows] = np.round(floats(values.cast(pa.int64())) * MICROS_IN[values.type.unit])
        self.local[rows] = values.type.tz is None

    def _read_figures(self, figures: list[tuple[Cells, Array]]) -> None:
        start = 0
        for cells, rows in figures:
            self.numbers[rows] = self._reader.read(cells, start)
            start += len(rows)
        for at, right in self._reader.corrections():
            self.numbers[np.concatenate([rows for _, rows in figures])[at]] = right

    def settle_days(self) -> None:
        """Reads the written dates in the one order that fits them all."""
        readings: dict[str, dict[DateOrder, int]] = {}
        first_row: dict[str, int] = {}
        orders: set[DateOrder] = {"dmy", "mdy", "ymd"}
        stated = self.options.date_order or _order_in_header(self.column.place.column)
        for rows, days, _ in self._written:
            firsts = rows[np.unique(days.indices.to_numpy(), return_index=True)[1]]
            for day, row in zip(days.dictionary.to_pylist(), firsts.tolist(), strict=True):
                if first_row.setdefault(day, row) == row:
                    readings[day] = day_readings(day, stated)
                    orders = self._narrowed(orders, set(readings[day]), row)
        for day, reading in readings.items():
            if len({reading[order] for order in orders}) > 1:
                raise self.column.cell(first_row[day]).refusal(0, _in_doubt(reading, orders))
        for rows, days, clocks in self._written:
            numbers = np.array([readings[day][min(orders)] for day in days.dictionary.to_pylist()])
            self.micros[rows] = numbers[days.indices.to_numpy()] * (DAY * 1e6)
            self._add(rows, clocks)

    def _narrowed(
        self, orders: set[DateOrder], fitting: set[DateOrder], row: int
    ) -> set[DateOrder]:
        if orders & fitting:
            return orders & fitting
        stated = self.options.date_order
        cause = (
            f"is not a date under {option('date_order', stated)}." if stated else "is not a date."
        )
        if fitting:
            cause = "has its day and month in another order than the rows above it."
        raise self.column.cell(row).refusal(0, cause)

    def add_clock(self, clock: Column) -> None:
        cause, start = _no_clock(self.column, clock), 0
        clock.refuse_any(np.nan_to_num(self.micros) % (DAY * 1e6) != 0, cause)
        for part in clock:
            rows = np.arange(start, start + len(part))
            if len(rows):
                self._add(rows, read_clocks(part, self.options.timezone != "UTC", cause))
            start += len(part)

    def _add(self, rows: Array, clocks: Clocks) -> None:
        self.micros[rows] += clocks.micros
        self.local[rows] = True
        self.move(clocks.zones, clocks.zone, rows)

    def move(self, zones: list[Zone], which: Array | int = 0, rows: Array | None = None) -> None:
        """Turns wall-clock times into UTC. `which` is each row's position in `zones`."""
        for zone in set(zones):
            if zone is not None:
                chosen = np.array([each == zone for each in zones])[which]
                at = self.local & chosen if rows is None else rows[chosen]
                if zone not in ("UTC", 0):
                    self.micros[at] = to_utc(self.micros[at], zone)
                self.local[at] = False


def _order_in_header(header: str) -> DateOrder | None:
    """As `Date (dd/mm/yyyy)` states it."""
    found = re.search(r"\b(dd\W?mm|mm\W?dd)\W?yy", header.lower())
    return found and ("dmy" if found[1].startswith("d") else "mdy")


def _in_doubt(reading: dict[DateOrder, int], orders: set[DateOrder]) -> str:
    choices = (
        f"{option('date_order', order)} for "
        f"{datetime(1970, 1, 1) + timedelta(reading[order]):%d %B %Y}"
        for order in sorted(orders)
    )
    return (
        "is ambiguous: nothing in the column settles the order of day, month and year. "
        f"Give {' or '.join(choices)}."
    )
