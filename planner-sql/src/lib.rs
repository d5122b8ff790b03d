//! SQL to queries and plans to SQL for the planner, a distributed join planner.
