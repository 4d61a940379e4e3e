"""Users' tables, the runs that they record, and priors from those runs."""

from agent.tables.prior import Prior, load_prior
from agent.tables.recording import Recording, Selection
from agent.tables.sources import read_recording
from agent.tables.table import Table, read_table

__all__ = ["Prior", "Recording", "Selection", "Table", "load_prior", "read_recording", "read_table"]
