//! Queries, plans, catalogs and the plan verifier of the planner, a distributed join planner.
