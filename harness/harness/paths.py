"""Where things are."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

# Everything that the harness generates. `harness/run` sets the variable.
DATA = Path(os.environ["PLANNER_DATA"]).resolve()
