import runpy
import shutil
import subprocess
import sys

import numba
import pytest

SOURCE = """
from sinktrace.models.kernels import kernel

@kernel
def double(number):
    return 2 * number
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it. Only `cache` can hold a compiled copy."""
    (tmp_path / "loops.py").write_text(SOURCE)
    # A file in a folder's place stops root too, which permissions do not.
    (tmp_path / "__pycache__").touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "__pycache__"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    numba.config.reload_config()
    yield lambda: runpy.run_path(str(tmp_path / "loops.py"), run_name=__name__)["double"]
    monkeypatch.undo()
    numba.config.reload_config()


def was_cached(double):
    assert double(21) == 42
    return bool(double.stats.cache_hits)


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
def test_a_kernel_is_compiled_once_and_again_if_its_copy_is_damaged(load, tmp_path, damaged):
    assert [was_cached(load()), was_cached(load())] == [False, True]
    next(tmp_path.rglob(damaged)).write_bytes(b"")
    assert [was_cached(load()), was_cached(load())] == [False, True]


def test_a_kernel_runs_where_nothing_can_be_written(load, tmp_path):
    while_writable = load()
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()

    assert [was_cached(while_writable), was_cached(load()), was_cached(load())] == [False] * 3


def test_a_kept_kernel_runs_without_the_compiler(load, tmp_path):
    (tmp_path / "program.py").write_text(
        f"{SOURCE}\nimport sys, numpy\n"
        "print(double(numpy.arange(3)), 'numba.np.linalg' in sys.modules)"
    )
    command = [sys.executable, tmp_path / "program.py"]

    printed = [subprocess.check_output(command, text=True) for _ in range(2)]

    assert printed == ["[0 2 4] True\n", "[0 2 4] False\n"]
