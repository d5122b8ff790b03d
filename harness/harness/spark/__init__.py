"""Runs queries on a Spark cluster on this machine, and reads what Spark did."""
