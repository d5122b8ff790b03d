"""The tests run against the installed wheel: `harness/run wheel`."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

import joinplanner as jp

ROOT = Path(__file__).parents[2]
Command = Callable[..., "subprocess.CompletedProcess[str]"]


@pytest.fixture(autouse=True)
def examples(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test works in a folder of its own, which has `examples/`."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def tpch() -> jp.Catalog:
    return jp.Catalog.load(ROOT / "examples/tpch-sf1.json")


@pytest.fixture
def command() -> Command:
    """Runs the `planner` that came with the wheel."""
    planner = Path(sys.executable).with_name("planner")
    return lambda line: subprocess.run([planner, *line.split()], capture_output=True, text=True)
