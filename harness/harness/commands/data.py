"""Write the benchmarks' tables as Parquet files, and their queries."""

import argparse

from harness import datasets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    datasets.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    for dataset in datasets.chosen(args):
        print(f"{dataset.name}: {len(dataset.tables())} tables, {len(dataset.queries())} queries")
    return 0
