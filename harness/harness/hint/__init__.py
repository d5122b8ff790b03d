"""The scripts on which `planner hint` is tried, besides the standard queries."""

import re
from pathlib import Path


def everyday() -> dict[str, str]:
    """The scripts of everyday.sql by name. Each starts at a line `-- NAME:`."""
    text = Path(__file__).with_name("everyday.sql").read_text()
    _, *parts = re.split(r"^-- ([\w-]+):\n", text, flags=re.MULTILINE)
    return {name: sql.strip() for name, sql in zip(parts[::2], parts[1::2], strict=True)}
