import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sinktrace.ingest.options import Limits
from sinktrace.models.errors import InputError, LimitError

EDGES = "from,to,memo\n" + "a,bbbbbbbbbb,a memo that nothing uses\n" * 5
# The kernel ends the child at the caps. Its peak memory is checked too, as a failed allocation
# would also end in a refusal.
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
from sinktrace.ingest.reader import read_graph
from sinktrace.models.errors import LimitError
for path in sys.argv[1:]:
    try:
        read_graph(path)
    except LimitError as error:
        print(error)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.parametrize(
    ("setting", "most"),
    [
        ("rows", 5),
        ("columns", 3),
        ("field_length", 10),
        ("row_bytes", 37),
        ("decompressed_bytes", 203),
    ],
)
def test_a_limit_admits_its_value_and_refuses_one_more(read, setting, most):
    assert read(EDGES, limits=Limits(**{setting: most})).report.edges == 5
    with pytest.raises(LimitError, match=f"SINKTRACE_MAX_{setting.upper()}"):
        read(EDGES, limits=Limits(**{setting: most - 1}))


def test_limits_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("SINKTRACE_MAX_ROWS", "7")
    assert Limits.from_environment().rows == 7
    monkeypatch.setenv("SINKTRACE_MAX_ROWS", "many")
    with pytest.raises(InputError, match="SINKTRACE_MAX_ROWS"):
        Limits.from_environment()


def gzip_bomb(path, filler):
    member = gzip.compress(filler * (2**24 // len(filler)))
    path.write_bytes(gzip.compress(b"from,to\n") + member * 200)


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "from", "to"
    book.save(path)


def workbook_of(path, sheet, strings=b""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=6) as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        archive.writestr("xl/sharedStrings.xml", b"<sst><si><t>" + strings + b"</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", b"<sheetData>" + sheet + b"</sheetData>")


def long_dictionary(path):
    column = pa.DictionaryArray.from_arrays(pa.repeat(0, 60_000).cast(pa.int32()), ["x" * 10**5])
    pq.write_table(
        pa.table({"from": column, "to": column}), path, store_schema=False, write_statistics=False
    )


BOMBS = {
    "rows": (lambda path: gzip_bomb(path, b"a,b\n"), "EXPANSION"),
    "empty lines": (lambda path: gzip_bomb(path, b"\n"), "EXPANSION"),
    "endless line": (lambda path: path.write_text("from,to\n" + "a" * 2**25), "ROW_BYTES"),
    "wide": (lambda path: path.write_text("from,to" + ",x" * 10**6), "COLUMNS"),
    "deep": (lambda path: path.write_text('{"from":' + "[" * 10**6), "JSON_DEPTH"),
    "keys": (
        lambda path: path.write_text("".join(f'{{"{k}":1}}\n' for k in range(10**5))),
        "COLUMNS",
    ),
    "far cell": (far_cell, "WORKBOOK_CELLS"),
    "zip": (lambda path: workbook_of(path, b" " * 10**8), "EXPANSION"),
    "shared text": (
        lambda path: workbook_of(path, b'<row><c t="s"><v>0</v></c></row>' * 10**5, b"x" * 10**6),
        "WORKBOOK_BYTES",
    ),
    "dictionary": (long_dictionary, "EXPANSION"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_small_files_that_would_fill_memory_are_refused_under_caps(tmp_path):
    for name, (write, _) in BOMBS.items():
        write(tmp_path / name)
    command = [sys.executable, "-c", CAPPED, *BOMBS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    *messages, peak_kilobytes = done.stdout.splitlines()
    for message, (name, (_, setting)) in zip(messages, BOMBS.items(), strict=True):
        assert message.startswith(name) and f"SINKTRACE_MAX_{setting}" in message
    assert int(peak_kilobytes) < 2**20
