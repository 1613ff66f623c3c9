"""Ctrl-C, sent as a terminal sends it: to every process of the command."""

import signal
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest

from tests.app.harness import COMMAND, Service, environment, eventually, has_ended
from tests.faults.checks import hold_a_batch

_INTERRUPTED = """
import signal, time
from sinktrace.app.cli.interrupts import quiet_interrupts

def in_a_library():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("It failed to load") from None

class in_a_finalizer:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class in_a_constructor:
    def __init__(self):
        signal.raise_signal(signal.SIGINT)
        self.handle = 1

    def __del__(self):
        del self.handle

with quiet_interrupts():
    try:
        %s()
        time.sleep(600)
    finally:
        print("cleared up")
"""


@pytest.fixture(autouse=True)
def in_the_foreground():
    """Commands inherit an ignored Ctrl-C from tests that are run in the background."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def press(process):
    family = [*process.children(recursive=True), process]
    for each in family:
        with suppress(psutil.NoSuchProcess):
            each.send_signal(signal.SIGINT)
    return family


def is_loading(process):
    """Python has started in a child, which has not yet loaded what it is to run."""
    children = (each for each in process.children() if "spawn_main" in " ".join(each.cmdline()))
    return any("pydantic" in part.path for each in children for part in each.memory_maps())


@pytest.mark.skipif(sys.platform != "linux", reason="reads the processes' memory maps")
@pytest.mark.parametrize(("command", "said"), [("demo", "\nAborted!\n"), ("serve", "Serving on")])
def test_while_a_child_process_loads(tmp_path, command, said):
    variables = environment(tmp_path / "home") | {"TMPDIR": str(tmp_path)}
    arguments = [COMMAND, command, "--port", "0"]
    with psutil.Popen(arguments, env=variables, stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: is_loading(process))
        family = press(process)
        errors = process.communicate(timeout=60)[1]
    assert said in errors and "Traceback" not in errors and "exc_info" not in errors
    eventually(lambda: all(map(has_ended, family)))


def test_twice_during_a_batch_and_an_upload(tmp_path, paper_bundle_dir):
    with closing(Service(tmp_path)) as service:
        service.make_live(paper_bundle_dir)
        service.start().wait_for_log("Worker .* is ready")
        batch = hold_a_batch(service, service.scorer())
        with service.begin_upload(service.admin, "application/json", 99) as upload:
            eventually(lambda: list(service.home.glob("scratch/*/*/json")))
            family = press(service.process)
            eventually(lambda: "is stopping" in service.log.read_text())
            press(service.process)
            assert upload.recv(12) == b"HTTP/1.1 503"
        assert service.process.wait(60) == 0
        eventually(lambda: all(map(has_ended, family)))
        assert [line for line in service.log_lines() if "exc_info" in line] == []
        assert "Traceback" not in service.log.read_text()
        assert (service.row_of(batch).status, service.row_of(batch).attempts) == ("queued", 0)


@pytest.mark.parametrize("place", ["in_a_library", "in_a_finalizer", "in_a_constructor"])
def test_where_python_would_report_it_as_an_error(place):
    command = [sys.executable, "-c", _INTERRUPTED % place]
    result = subprocess.run(command, capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (1, b"\nAborted!\n")
    assert result.stdout == b"cleared up\n"
