"""Spark's event log, read in one pass."""
