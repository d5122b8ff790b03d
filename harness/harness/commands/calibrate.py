"""Time an engine on synthetic joins, and print a description of it for `--engine`.

The weights are nanoseconds on one host. Run it on an idle machine.
"""

import argparse
import importlib
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("engine", choices=["spark", "datafusion"])


def run(args: argparse.Namespace) -> int:
    weights = importlib.import_module(f"harness.calibration.{args.engine}").weights()
    # A difference of two times can come out below zero, by noise.
    costs = {name: float(f"{max(0, weight):.2g}") for name, weight in weights.items()}
    name = f"calibrated-{args.engine}"
    print(json.dumps({"name": name, "base": args.engine, "costs": costs}, indent=2))
    return 0
