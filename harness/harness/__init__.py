"""Checks and benchmarks of `planner` on real engines and generated data."""


class HarnessError(Exception):
    """A failure that its message explains, so that it needs no traceback."""
