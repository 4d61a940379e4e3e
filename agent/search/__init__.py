"""What to run next and what the runs show. Pure: no files, clock, network or printing."""

from agent.search.measurement import Config, Direction, Measurement, Role, Value, Verdict
from agent.search.options import Choice, Range, SpaceError
from agent.search.space import Space
from agent.search.units import render
