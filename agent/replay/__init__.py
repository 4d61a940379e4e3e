"""What a strategy would have found in recorded runs."""

from agent.replay.comparison import Comparison
from agent.replay.pool import Pool, make_pool
from agent.replay.run import Plan, make_plans, replay_many, replay_one

__all__ = ["Comparison", "Plan", "Pool", "make_plans", "make_pool", "replay_many", "replay_one"]
