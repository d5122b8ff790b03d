"""One module a command: `same_rows.py` is `harness/run same-rows`.

A command has a docstring, `add_arguments(parser)` and `run(args)`, which returns the exit code.
Packages that only it needs are pinned in `requirements/COMMAND.txt`.
"""
