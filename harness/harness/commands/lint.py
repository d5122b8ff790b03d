"""Check the harness and the Python package with ruff and mypy."""

import argparse
import subprocess
import sys

from harness.paths import REPOSITORY


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fix", action="store_true", help="format, and apply ruff's fixes")


def run(args: argparse.Namespace) -> int:
    checks = [
        ["ruff", "format"] if args.fix else ["ruff", "format", "--check"],
        ["ruff", "check", "--fix"] if args.fix else ["ruff", "check"],
        ["mypy"],
    ]
    return max(
        subprocess.call([sys.executable, "-m", *check], cwd=REPOSITORY / folder)
        for folder in ("harness", "python")
        for check in checks
    )
