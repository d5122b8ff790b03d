"""Runs a program and measures its time and memory."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import HarnessError


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    printed: bytes

    @property
    def output(self) -> Any:
        """What it printed, as JSON."""
        return json.loads(self.printed)


def measure(command: list[str | Path]) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        raise HarnessError(f"{command[0]} failed")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Run(seconds, usage.ru_maxrss * bytes_per_unit / 1e6, output)
