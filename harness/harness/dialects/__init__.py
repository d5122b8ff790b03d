"""Queries in each engine's own SQL, and the tables that they read."""
