//! Row counts and row sizes for the planner, a distributed join planner.
