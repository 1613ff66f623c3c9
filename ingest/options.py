"""What a user can say about how files are read, and the limits on what is read."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from typing import Literal, Self, TypeAlias
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from sinktrace.ingest.currencies import asset_code
from sinktrace.models.errors import InputError

Kind: TypeAlias = Literal["edges", "nodes", "labels", "rates", "watchlist"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
TimeFormat: TypeAlias = Literal["s", "ms", "us", "ns", "steps", "yyyymmdd", "excel"]
NegativeAmounts: TypeAlias = Literal["absolute", "reverse", "unknown"]

ROLES: dict[Kind, tuple[str, ...]] = {
    "edges": (
        *("source", "target", "amount", "asset", "time", "clock", "status", "reference"),
        *("account", "counterparty", "direction", "debit", "credit"),
        *("source_bank", "target_bank", "account_bank", "counterparty_bank"),
        *("zone", "decimals", "chain"),
    ),
    "nodes": ("id", "time", "bank", "owner"),
    "labels": ("id", "label", "time", "bank", "reference"),
    "rates": ("asset", "time", "rate"),
    "watchlist": ("id", "name", "category", "bank"),
}
MOST_DETAILS = 8
# The options that say how one file is written, and so may differ between files.
FILE_OPTIONS = (
    *("header", "encoding", "sheet", "decimal", "date_order", "time_format", "timezone"),
    *("account", "bank", "asset", "negative_amounts", "failed", "succeeded", "details"),
    *("debit", "credit", "illicit", "licit", "unknown"),
)


class ReadOptions(BaseModel):
    """Settles what a file leaves open. With none set, a file is read rightly or refused."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[str, str] = Field(
        default_factory=dict,
        description="The column that plays a role, such as source, target, amount, time, "
        "reference, account, counterparty, id, owner or label. Write the role as nodes.time or "
        "march.csv.time to mean one file alone, the column as #3 to name it by position, and no "
        "column to leave the role unfilled.",
        examples=[{"source": "Auftraggeber", "target": "Empfänger"}],
    )
    file_options: dict[str, str | bool] = Field(
        default_factory=dict,
        description="Options for one file alone, each as FILE.OPTION with its value. FILE is "
        "edges, nodes, labels, rates or a file's name. Separate the items of a list with commas.",
        examples=[{"nodes.header": "false", "march.csv.account": "NL01"}],
    )
    account: str | None = Field(
        default=None, min_length=1, description="The account of a statement that names none."
    )
    bank: str | None = Field(
        default=None,
        min_length=1,
        description="The bank of the accounts that state none, where others do.",
    )
    details: tuple[str, ...] | None = Field(
        default=None,
        max_length=MOST_DETAILS,
        description="The edge columns to keep and show with each transfer. Unset, those with "
        "usual names such as memo are kept; an empty list means none at all.",
    )
    features: tuple[str, ...] | None = Field(
        default=None,
        description="Names or patterns (risk_*) of the node columns that feed the model. "
        "Unset, only a known layout's own features do; an empty list means none at all.",
    )
    asset: str | None = Field(
        default=None,
        min_length=1,
        description="The currency or token of a file that states none; in a file of several, "
        "the one whose amounts count, or that rates convert to.",
    )
    max_rate_age: int = Field(
        default=7, ge=0, le=36_500, description="The days after its date for which a rate holds."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark, where a column such as 1,250 leaves it open."
    )
    negative_amounts: NegativeAmounts | None = Field(
        default=None,
        description="What a negative amount means: absolute drops the sign, reverse turns the "
        "transfer round, unknown keeps the edge without its amount.",
    )
    date_order: DateOrder | None = Field(
        default=None, description="The order of day, month and year, where 01/02/26 leaves it open."
    )
    time_format: TimeFormat | None = Field(
        default=None,
        description="What times written as plain numbers are: s, ms, us or ns since 1970, "
        "steps, yyyymmdd, or excel serial dates.",
    )
    timezone: str = Field(
        default="UTC", description="The zone of times that state none, such as Europe/Berlin."
    )
    valid_from: date | None = Field(
        default=None, description="The valid period's first day. Earlier transfers are set aside."
    )
    valid_until: date | None = Field(
        default=None, description="The valid period's last day. Later transfers are set aside."
    )
    failed: tuple[str, ...] = Field(
        default=(), description="Further words in the status column that mean nothing moved."
    )
    succeeded: tuple[str, ...] = Field(
        default=(), description="Further words in the status column that mean the money moved."
    )
    debit: tuple[str, ...] = Field(
        default=(), description="Further words in the direction column that mean money paid out."
    )
    credit: tuple[str, ...] = Field(
        default=(), description="Further words in the direction column that mean money paid in."
    )
    illicit: tuple[str, ...] = Field(default=(), description="Label values that mean illicit.")
    licit: tuple[str, ...] = Field(default=(), description="Label values that mean licit.")
    unknown: tuple[str, ...] = Field(default=(), description="Label values that mean no label.")
    unlabelled_licit: bool = Field(
        default=False,
        description="Count every node without a label as licit, for a list of confirmed cases.",
    )
    sheet: str | None = Field(
        default=None, description="The sheet to read in a workbook that has several."
    )
    encoding: str | None = Field(
        default=None,
        description="The encoding of text that is not UTF-8, UTF-16 or Windows-1252, as cp1251.",
    )
    header: bool = Field(
        default=True,
        description="False for files with no header row, whose columns are named #1, #2 and so on.",
    )

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, columns: dict[str, str]) -> dict[str, str]:
        bare = dict.fromkeys(role for roles in ROLES.values() for role in roles)
        of_kind = {str(kind): roles for kind, roles in ROLES.items()}
        settled: dict[str, str] = {}
        for key, column in columns.items():
            file, role = _split(key)
            if role not in of_kind.get(file, bare):
                known = ", ".join(of_kind.get(file, bare))
                raise ValueError(f"{key!r} is not a role; the roles are {known}")
            if settled.setdefault(f"{file}.{role}".removeprefix("."), column) != column:
                raise ValueError(f"{role} is given two columns")
        return settled

    @field_validator("file_options")
    @classmethod
    def _known_options(cls, given: dict[str, str | bool]) -> dict[str, str | bool]:
        settled = {}
        for key, value in given.items():
            file, name = _split(key)
            if not file or name not in FILE_OPTIONS:
                raise ValueError(
                    f"write FILE.OPTION, as nodes.header, not {key!r}; the options are "
                    f"{', '.join(FILE_OPTIONS)}"
                )
            try:
                _as_field(name, value)
            except ValidationError as error:
                cause = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise ValueError(f"{key}: {cause}") from None
            settled[f"{file}.{name}"] = value
        return settled

    @field_validator("asset")
    @classmethod
    def _one_spelling(cls, asset: str | None) -> str | None:
        """Only the file can show whether an unknown word is an address, whose case counts."""
        return asset and (asset_code(asset, is_contract=True) or None)

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            if name != "UTC":
                ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone, as Europe/Berlin is") from None
        return name

    @field_validator("valid_from", "valid_until", mode="before")
    @classmethod
    def _written_as_a_day(cls, day: object) -> date | None:
        """pydantic would take 0 for the first day of 1970."""
        if day is None or isinstance(day, date):
            return day
        if isinstance(day, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", day):
            with suppress(ValueError):
                return date.fromisoformat(day)
        raise ValueError(f"{day!r} is not a day written as 2026-03-31")

    @field_validator("valid_until")
    @classmethod
    def _ends_after_its_start(cls, last: date | None, info: ValidationInfo) -> date | None:
        if last and (first := info.data.get("valid_from")) and last < first:
            raise ValueError(f"the period would end on {last}, before it starts on {first}")
        return last

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            if name is not None:
                b"\0\0\0\0".decode(name)
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is not a text encoding, as cp1251 is") from None
        return name

    def for_file(self, kind: Kind, name: str) -> Self:
        """These options, with those given for the kind of file, and then for the file, on top.

        The result's `file_options` holds just those that were applied, by their bare names.
        """
        own: dict[str, str | bool] = {}
        columns = {key: column for key, column in self.columns.items() if _file_of(key) in _KINDS}
        for file in (kind, *names_of_file(name)):
            for option in FILE_OPTIONS:
                if (key := f"{file}.{option}") in self.file_options:
                    own[option] = self.file_options[key]
            for role in ROLES[kind]:
                if (column := self.columns.get(f"{file}.{role}")) is not None:
                    columns[f"{kind}.{role}"] = column
        update = {option: _as_field(option, value) for option, value in own.items()}
        return self.model_copy(update=update | {"columns": columns, "file_options": own})

    def apart(self, kind: Kind, names: Collection[str]) -> tuple[Self, Self]:
        """The options that are given for these files or their kind, and then all the others."""
        files = {kind, *(each for name in names for each in names_of_file(name))}
        own: dict[str, object] = {}
        others: dict[str, object] = {}
        for field in ("columns", "file_options"):
            given = getattr(self, field).items()
            own[field] = {key: value for key, value in given if _file_of(key) in files}
            others[field] = {key: value for key, value in given if _file_of(key) not in files}
        return self.model_validate(own), self.model_copy(update=others)

    @property
    def owner_column(self) -> str | None:
        """Only the nodes have this role, so the most particular of its keys is the longest."""
        keys = [key for key in self.columns if _split(key)[1] == "owner"]
        return self.columns[max(keys, key=len)] if keys else None

    def files_named(self) -> set[str]:
        """The names of the files that options are given for."""
        return set(map(_file_of, [*self.columns, *self.file_options])) - _KINDS


_KINDS = {"", *ROLES}


_KEY_ENDINGS = {*FILE_OPTIONS, *(role for roles in ROLES.values() for role in roles)}
# The name of a file may itself hold an equals sign, as day=2026-03-01/part-0.parquet does.
_KEY_OF_FILE = re.compile(rf".*?\.(?:{'|'.join(_KEY_ENDINGS)})\s*(?==)", re.IGNORECASE)


def split_pair(text: str) -> tuple[str, str]:
    """KEY=VALUE, as a flag or a form gives a column or a file's option."""
    end = found.end() if (found := _KEY_OF_FILE.match(text)) else text.index("=")
    return text[:end], text[end + 1 :]


def names_of_file(name: str) -> list[str]:
    """What an option may call a file of a folder: its own name, or its path."""
    return [name.rpartition("/")[2], name]


def _split(key: str) -> tuple[str, str]:
    """A key's file, whose name keeps its letter case, and its role or option."""
    file, _, name = key.strip().rpartition(".")
    return file.lower() if file.lower() in _KINDS else file, name.lower().replace("-", "_")


def _file_of(key: str) -> str:
    return _split(key)[0]


def _as_field(name: str, value: str | bool) -> object:
    is_list = name == "details" or ReadOptions.model_fields[name].default == ()
    given = [item for item in str(value).split(",") if item] if is_list else value
    return getattr(ReadOptions.model_validate({name: given}), name)


class Limits(BaseModel):
    """The most that one file may hold. Each is set by SINKTRACE_MAX_ and its name in capitals."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    decompressed_bytes: int = Field(
        default=32 * 2**30, gt=0, description="Bytes in a file, after any decompression."
    )
    expansion: int = Field(
        default=200, gt=0, description="Times its own size that a file unpacks to."
    )
    workbook_bytes: int = Field(
        default=2**30, gt=0, description="Bytes in an unpacked workbook, which is read whole."
    )
    workbook_cells: int = Field(
        default=30_000_000, gt=0, description="Rows times columns that a workbook's sheets span."
    )
    files: int = Field(default=10_000, gt=0, description="Files of one kind that are read as one.")
    rows: int = Field(default=200_000_000, gt=0, description="Rows in all the files of one kind.")
    columns: int = Field(default=4096, gt=0, description="Columns in a file.")
    field_length: int = Field(default=4096, gt=0, description="Bytes in a cell that is used.")
    row_bytes: int = Field(
        default=16 * 2**20, gt=0, description="Bytes in a row, with the cells that are not used."
    )
    json_depth: int = Field(default=16, gt=0, description="Levels of nesting in a JSON row.")

    @classmethod
    def from_environment(cls) -> Self:
        given = {name: os.environ.get(cls.variable(name)) for name in cls.model_fields}
        try:
            return cls.model_validate({name: text for name, text in given.items() if text})
        except ValidationError as error:
            name = cls.variable(str(error.errors()[0]["loc"][0]))
            raise InputError(f"{name} must be a whole number above 0.") from None

    @staticmethod
    def variable(name: str) -> str:
        return f"SINKTRACE_MAX_{name.upper()}"
