"""PADDLE (Thiagarajan et al., 2018): what drives performance, among many correlated counters."""

from agent.paddle.discrete import DiscreteSieve
from agent.paddle.drivers import CounterGroup, Drivers, find_drivers
from agent.paddle.sieve import LinearSieve

__all__ = ["CounterGroup", "DiscreteSieve", "Drivers", "LinearSieve", "find_drivers"]
