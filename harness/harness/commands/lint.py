"""Check the harness itself with ruff and mypy."""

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
        subprocess.call([sys.executable, "-m", *check], cwd=REPOSITORY / "harness")
        for check in checks
    )
