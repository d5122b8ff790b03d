"""A long job leaves Python's other threads running, and Ctrl-C ends it."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import joinplanner as jp


@pytest.fixture
def pipe() -> Path:
    """A job that reads it lasts until the test writes to it."""
    os.mkfifo("query.sql")
    return Path("query.sql")


def test_other_threads_run(tpch: jp.Catalog, pipe: Path) -> None:
    writer = threading.Timer(0.1, pipe.write_text, ["SELECT count(*) FROM orders"])
    writer.start()
    assert "orders" in str(jp.plan(pipe, tpch))


def test_ctrl_c_ends_a_call(tpch: jp.Catalog, pipe: Path) -> None:
    has_ended = threading.Event()

    def interrupt() -> None:
        with pipe.open("w"):
            os.kill(os.getpid(), signal.SIGINT)
            has_ended.wait()

    # A shell starts its background jobs with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            jp.plan(pipe, tpch)
    finally:
        has_ended.set()
    assert "orders" in str(jp.plan("SELECT count(*) FROM orders", tpch))


def test_ctrl_c_ends_the_command(pipe: Path) -> None:
    planner = Path(sys.executable).with_name("planner")
    with subprocess.Popen([planner, "plan", pipe]) as process, pipe.open("w"):
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
