"""Compare the global search's plans with those of Impala's procedure, on true row counts.

Each plan is made from estimates and then priced on what DuckDB counts, with every table on 10
hosts. Join bytes are those that exchanges deliver to joins plus those in all hosts' hash tables.
Joined rows are those that all joins return.
"""

import argparse
import statistics
from dataclasses import dataclass

from harness import datasets, true_rows
from harness.true_rows import Node, Plan

# A plan is clearly worse if it takes so many times the bytes, or the rows, of Impala's.
CLEARLY = 1.25
TUPLE_BYTES = 4


@dataclass(frozen=True)
class Work:
    join_bytes: float
    joined_rows: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("queries", nargs="*", type=int, metavar="N", help="default: all")
    datasets.add_arguments(parser)
    parser.add_argument("--search", choices=["global", "greedy"], default="global")
    parser.add_argument(
        "--statistics", choices=true_rows.STATISTICS, default="all", help="what the catalog keeps"
    )


def run(args: argparse.Namespace) -> int:
    gains: dict[str, Work] = {}
    print(f"{'':12} {'MB: Impala':>12} {'ours':>9} {'gain':>6}", end="")
    print(f" {'rows: Impala':>13} {'ours':>10} {'gain':>6}")
    for dataset in datasets.chosen(args):
        queries = dataset.queries(args.queries)
        with true_rows.counter(dataset, args.statistics) as counter:
            refined = counter.plans(queries, "--estimator", "refined", "--search", args.search)
            for base, plan in zip(counter.plans(queries), refined, strict=True):
                if base.joins():
                    gains[plan.query.name] = compare(plan.query.name, work(base), work(plan))
    if gains:
        fewer_bytes = statistics.geometric_mean(gain.join_bytes for gain in gains.values())
        fewer_rows = statistics.geometric_mean(gain.joined_rows for gain in gains.values())
        print(f"{len(gains)} queries with joins, geometric means:", end=" ")
        print(f"{fewer_bytes:.2f}x fewer join bytes, {fewer_rows:.2f}x fewer joined rows")
    for measure in ("join_bytes", "joined_rows"):
        worse = [name for name, gain in gains.items() if getattr(gain, measure) * CLEARLY < 1]
        print(f"over {CLEARLY}x Impala's {measure.replace('_', ' ')}: {', '.join(worse) or 'none'}")
    return 0


def compare(name: str, impala: Work, ours: Work) -> Work:
    gain = Work(impala.join_bytes / ours.join_bytes, impala.joined_rows / ours.joined_rows)
    megabytes = f"{impala.join_bytes / 1e6:12.2f} {ours.join_bytes / 1e6:9.2f}"
    rows = f"{impala.joined_rows:13.0f} {ours.joined_rows:10.0f}"
    print(
        f"{name:12} {megabytes} {gain.join_bytes:6.2f} {rows} {gain.joined_rows:6.2f}", flush=True
    )
    return gain


def work(plan: Plan) -> Work:
    join_bytes = sum(bytes_of(plan, join) for join in plan.joins())
    return Work(max(join_bytes, 1), max(sum(map(plan.true_rows, plan.joins())), 1))


def bytes_of(plan: Plan, join: Node) -> float:
    def size(node: Node) -> float:
        return float(plan.true_rows(node) * (node["row_size"] + TUPLE_BYTES * node["tuples"]))

    probe, build = plan.inputs(join)
    copies = join["hosts"] if join["mode"] == "broadcast" else 1
    sent = [(probe, 1), (build, copies)]
    network = sum(size(side) * times for side, times in sent if side["op"] == "exchange")
    return float(network + size(build) * copies)
