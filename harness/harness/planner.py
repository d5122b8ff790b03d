"""Runs the `planner` binary."""

import functools
import os
import subprocess
from pathlib import Path

from harness import HarnessError
from harness.datasets import Dataset
from harness.paths import DATA, REPOSITORY


@functools.cache
def binary() -> Path:
    """`$PLANNER`, or else a release build of this repository."""
    if "PLANNER" in os.environ:
        return Path(os.environ["PLANNER"]).resolve()
    return built("planner-cli", "planner")


def built(package: str, program: str) -> Path:
    """A release build of one of this repository's programs."""
    build = ["cargo", "build", "--quiet", "--release", "--package", package, "--bin", program]
    subprocess.run(build, cwd=REPOSITORY, check=True)
    return REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / program


def planner(*arguments: str | Path) -> str:
    """What `planner ARGUMENTS` prints, without its warnings."""
    done = subprocess.run([binary(), *arguments], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise HarnessError(f"planner {' '.join(map(str, arguments))}\n{done.stderr}")
    return done.stdout


def catalog(dataset: Dataset) -> Path:
    """The dataset's catalog from `planner catalog`. It is kept; delete the file to renew it."""
    path = DATA / f"{dataset.name}.json"
    if not path.exists():
        path.write_text(planner("catalog", dataset.folder()))
    return path
