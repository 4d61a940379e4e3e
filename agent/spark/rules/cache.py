"""The rule that makes room for a cache."""

from __future__ import annotations

import math
from collections.abc import Iterator

from agent.spark.model import StageModel
from agent.spark.model.constants import CACHE_SIZE_RANGE
from agent.spark.model.memory import RESERVED, Heap
from agent.spark.rules.executors import with_executors
from agent.spark.rules.suggestion import Suggestion, size_text, suggest

MOST_HEAP_GROWTH, MOST_CLUSTER_GROWTH = 4, 16


def overflowing_cache(model: StageModel) -> Iterator[Suggestion]:
    """Cached blocks that find no room, and so are computed again or read from disk each time."""
    run, cache = model.run, model.cache
    if (fullness := cache.most_fullness(cache.logged)) <= 1:
        return
    reason, size = cache.overflow, Heap.logged(run).size
    enough = RESERVED + CACHE_SIZE_RANGE * fullness * (size - RESERVED)
    if enough <= MOST_HEAP_GROWTH * size:
        yield suggest(reason, {run.heap: size_text(enough)})
    may_grow = run.is_resizable and run.manager != "local" and run.executors_asked <= run.profile.executors
    if may_grow and (executors := executors_for_cache(model)):
        changes = with_executors(model, executors)
        predicted, cost = model.predict(changes), model.billing.cost
        if predicted and predicted.cost and cost and predicted.cost < cost:
            yield Suggestion(changes, f"{reason} On {executors:,} executors it fits.")


def executors_for_cache(model: StageModel) -> int | None:
    """Returns the fewest of today's executors on which it surely fits, if there is such a number."""
    cache, logged = model.cache, model.cache.logged
    executors = logged.executors
    while cache.most_fullness(logged._replace(executors=executors), CACHE_SIZE_RANGE) > 1:
        executors = math.ceil(1.05 * executors)
        if executors > MOST_CLUSTER_GROWTH * logged.executors:
            return None
    return executors
