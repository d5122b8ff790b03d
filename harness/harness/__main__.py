"""Finds the command that was asked for and runs it."""

import argparse
import ast
import importlib
import sys
from pathlib import Path

from harness import HarnessError


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="harness/run")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for path in sorted(Path(__file__).with_name("commands").glob("[a-z]*.py")):
        name = path.stem.replace("_", "-")
        # The other commands' packages may not be installed, so they are read, not imported.
        about = ast.get_docstring(ast.parse(path.read_text())) or ""
        command = commands.add_parser(name, help=about.partition("\n")[0], description=about)
        if arguments[:1] == [name]:
            module = importlib.import_module(f"harness.commands.{path.stem}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(arguments or ["--help"])
    try:
        return int(args.run(args))
    except HarnessError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
