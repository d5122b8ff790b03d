//! A distributed join planner: join order, broadcast or partitioned, fragments and instances.
