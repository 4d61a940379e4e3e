"""Users' tables of measurements, and priors from them."""

from agent.tables.table import Table, read_table

__all__ = ["Table", "read_table"]
