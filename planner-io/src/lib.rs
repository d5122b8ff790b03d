//! File formats and renderers of the planner, a distributed join planner.
