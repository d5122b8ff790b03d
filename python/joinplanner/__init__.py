"""Finds the cause of a slow or out-of-memory join on Spark or Impala, and a small diff to mend it.

import joinplanner as jp

catalog = jp.catalog("warehouse/")
plan = jp.plan(sql, catalog, engine="spark", hosts=20, search="global")
print(jp.hint(sql, catalog, engine="spark"))
reviews = jp.review("eventlogs/")
"""

from ._catalog import Catalog, catalog
from ._messages import PlannerError, PlannerWarning
from ._native import VERSION as __version__
from ._results import Diff, Plan, Results, Review, Summary, WhatIf
from ._workflows import diff, engine, hint, plan, plan_all, review, sql, summary, whatif, why

__all__ = [
    "Catalog",
    "Diff",
    "Plan",
    "PlannerError",
    "PlannerWarning",
    "Results",
    "Review",
    "Summary",
    "WhatIf",
    "__version__",
    "catalog",
    "diff",
    "engine",
    "hint",
    "plan",
    "plan_all",
    "review",
    "sql",
    "summary",
    "whatif",
    "why",
]
