"""Build the Python package, install it in a fresh environment outside the checkout, and test it."""

import argparse
import os
import subprocess
import sysconfig
import tempfile
import venv
from pathlib import Path

from harness import HarnessError
from harness.paths import REPOSITORY


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", default="dev", help="Cargo's profile (default: dev)")
    parser.add_argument("--git", metavar="URL", help="build from this repository, as pip clones it")
    parser.add_argument("-k", default="", metavar="TESTS", help="as for pytest")


def run(args: argparse.Namespace) -> int:
    source = f"git+{args.git}#subdirectory=python" if args.git else REPOSITORY / "python"
    with tempfile.TemporaryDirectory() as scratch:
        venv.create(Path(scratch, "env"), with_pip=True)
        python = Path(scratch, "env/bin/python")
        pip: list[str | Path] = [python, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        profile = f"--config-settings=build-args=--profile={args.profile}"
        subprocess.run([*pip, "wheel", profile, source], cwd=scratch, check=True)
        wheels = list(Path(scratch).glob("*.whl"))
        if len(wheels) != 1 or "-abi3-" not in wheels[0].name:
            raise HarnessError(f"expected one abi3 wheel that needs no other, and got {wheels}")
        subprocess.run([*pip, "install", "--no-index", *wheels], check=True)
        subprocess.run([python.with_name("planner"), "--version"], cwd=scratch, check=True)
        # Only the tests need pytest and PySpark, so they borrow ours.
        lent = {**os.environ, "PYTHONPATH": sysconfig.get_path("purelib")}
        pytest: list[str | Path] = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        tests = [*pytest, "-k", args.k, REPOSITORY / "python/tests"]
        return subprocess.call(tests, cwd=scratch, env=lent)
