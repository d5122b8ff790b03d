"""The `planner` command."""

import signal
import sys

from . import _native


def main() -> None:
    # Python's own handler would not run until the command has finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["planner", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
