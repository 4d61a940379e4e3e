"""Puts the parts together: what each stage would ask for, how long that takes, and how sure we are."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from agent.spark import options
from agent.spark.cost import LIST_PRICES, Prices
from agent.spark.machines import Cluster
from agent.spark.model.bill import Billing
from agent.spark.model.cache import CachedData
from agent.spark.model.constants import CACHE_SIZE_RANGE, MISS_COST_RANGE, SIGMA_OF_LOGGED_MISSES
from agent.spark.model.coverage import why_not_covered
from agent.spark.model.joins import broadcast_risks, joins_of
from agent.spark.model.layout import TaskLayout
from agent.spark.model.loads import Loads, LoggedWork
from agent.spark.model.memory import Heap, heap_risks
from agent.spark.model.overhead import overhead_risks
from agent.spark.model.prediction import Prediction
from agent.spark.model.replay import Schedule, StageLoad
from agent.spark.model.simulation import Simulation
from agent.spark.model.tasks import task_costs
from agent.spark.model.uncertainty import Z_90_PERCENT, model_error, run_noise
from agent.spark.option import Settings, SparkOption
from agent.spark.run import LoggedRun
from agent.wording import memory
from perfcollect import Stage

MOST_REPLAY_ERROR = 0.1
MOST_REPLAYED_STAGES = 2000


class StageModel:
    def __init__(self, run: LoggedRun, prices: Prices = LIST_PRICES, *, may_sample: bool = False) -> None:
        """With `may_sample`, a change to a long run is predicted from a sample of its stages."""
        self.run, self.prices = run, prices
        self.costs = task_costs(run)
        self.layouts = {stage: TaskLayout.of(run, stage) for stage in run.stages}
        self.joins = list(joins_of(run))
        self.cache = CachedData(run, self.costs)
        self.billing = Billing(run, prices)
        self._simulation = Simulation(run, self.costs, self._kind_of if may_sample else None)
        self._predictions: dict[object, Prediction] = {}
        self._answers: dict[object, Prediction | None] = {}

    @property
    def replayed(self) -> Schedule:
        """The logged run itself, simulated."""
        return self._simulation.replayed

    def why_unpredictable(self, changes: Mapping[str, str], growth: float = 1) -> str | None:
        """Why it cannot say what these changes would do."""
        run, profile = self.run, self.run.profile
        if profile.is_streaming:
            return "This is a streaming application, which runs for as long as it is left to."
        if profile.status != "succeeded":
            return "The run did not finish, so its log lacks the rest of the work."
        if not run.stages or not profile.seconds:
            return "The log has no finished stage."
        if abs(error := self.replayed.seconds / run.seconds - 1) > MOST_REPLAY_ERROR:
            return f"A replay of this very run is {abs(error):.0%} off, so its tasks do not explain its time."
        return why_not_covered(run, self._differing(changes)) or self._unknown_miss(changes, growth)

    def predict(
        self, changes: Mapping[str, str], growth: float = 1, cluster: Cluster | None = None
    ) -> Prediction | None:
        """Without a change, the replay. With one, the logged run scaled by what it does to the replay.

        Every input is `growth` times as large. Without a `cluster`, the job has the nodes that it needs.
        """
        asked = tuple(changes.items()), growth, cluster
        if asked not in self._answers:
            is_covered = not self.why_unpredictable(changes, growth)
            self._answers[asked] = (
                self._predict_once(self.effective(changes), growth, cluster) if is_covered else None
            )
        return self._answers[asked]

    def _predict_once(
        self, effective: Mapping[str, str], growth: float, cluster: Cluster | None
    ) -> Prediction:
        """Many spellings of a change share one replay."""
        key = frozenset(effective.items()), growth, cluster
        if key not in self._predictions:
            self._predictions[key] = self._predict(self.loads(effective, growth), cluster)
        return self._predictions[key]

    def loads(self, changes: Mapping[str, str], growth: float = 1) -> Loads:
        return Loads(self._work, dict(changes), growth)

    @property
    def can_replay_any_load(self) -> bool:
        """Whether `ratios_with` is right and quick. If not, go by the stages' shares of the clock."""
        return len(self.run.stages) <= MOST_REPLAYED_STAGES and not self.why_unpredictable({})

    def ratios_with(self, loads: Mapping[Stage, StageLoad]) -> tuple[float, float]:
        """Returns the run's time and its cost with these stages changed, as multiples of the logged ones."""
        settings, before, cluster = self.run.settings, self.replayed, self.billing.cluster
        after = self._simulation.whole_run_with(loads)
        time_ratio, cost = after.seconds / before.seconds, self.billing.of_replay(before, settings, cluster)
        return time_ratio, self.billing.of_replay(after, settings, cluster) / cost if cost else time_ratio

    def dangers(self, changes: Mapping[str, str]) -> list[str]:
        """Returns how the job might fail, never start or lose its cache, other than by outgrowing a heap."""
        refusal = self.run.limits.refusal(self.run.settings.changed(changes))
        return [*filter(None, [refusal]), *self._dangers_on_any_node(self.loads(changes))]

    def effective(self, changes: Mapping[str, str]) -> dict[str, str]:
        """Without those that the run had already, that its Spark lacks, or that have nothing to act on."""
        return {
            option.name: value
            for option, value in self._differing(changes).items()
            if self.run.settings.has(option) and not option.is_idle(self.run.profile)
        }

    def _differing(self, changes: Mapping[str, str]) -> dict[SparkOption, str]:
        given = {options.find(name): value for name, value in changes.items()}
        today = self.run.settings
        return {o: value for o, value in given.items() if today.differs(o, Settings({o.name: value}))}

    def _predict(self, loads: Loads, cluster: Cluster | None) -> Prediction:
        run, billing, settings = self.run, self.billing, loads.settings
        is_on_other_machines = bool(
            cluster and billing.cluster and cluster.machine != billing.cluster.machine
        )
        cluster = cluster or billing.cluster_under(settings)
        if not loads.changes and loads.growth == 1 and cluster == billing.cluster:
            return self._as_logged
        before, after = self._reference(settings, cluster), self._outcome(loads, cluster)
        old_cost = billing.of_replay(before, run.settings, billing.cluster) or math.inf
        error, (below, above) = model_error(loads, before, after), self._cache_errors(loads, cluster, after)
        refusal = None if is_on_other_machines else run.limits.refusal(settings)
        return Prediction(
            seconds=run.seconds * after.seconds / before.seconds,
            cost=billing.cost and billing.cost * billing.of_replay(after, settings, cluster) / old_cost,
            noise=run_noise(run),
            error_below=math.hypot(error, below),
            error_above=math.hypot(error, above),
            risks=(
                *heap_risks(run, settings, Heap.logged(run), loads.heap),
                *filter(None, [refusal]),
                *self._dangers_on_any_node(loads),
            ),
            stages=_stage_figures(after, loads.by_stage),
            cluster=cluster,
        )

    @cached_property
    def _as_logged(self) -> Prediction:
        replayed, cost = self.replayed, self.billing.cost
        ratio = replayed.seconds / self.run.seconds
        error, stages = abs(math.log(ratio)), _stage_figures(replayed, self._simulation.logged_loads)
        return Prediction(
            replayed.seconds,
            cost and cost * ratio,
            run_noise(self.run),
            error,
            error,
            (),
            stages,
            self.billing.cluster,
        )

    def _reference(self, new: Settings, cluster: Cluster | None) -> Schedule:
        """Returns the logged run replayed as the change will be, so that the replay's own errors cancel."""
        today = self.run.settings
        if today.is_on(options.DYNAMIC) and self._allocates_anew(new):
            return self._simulation.run(self._simulation.logged_loads, today, self._node_start(cluster))
        return self._simulation.unchanged

    def _outcome(self, loads: Loads, cluster: Cluster | None) -> Schedule:
        node_start = self._node_start(cluster) if self._allocates_anew(loads.settings) else None
        return self._simulation.run(loads.by_stage, loads.settings, node_start)

    def _allocates_anew(self, new: Settings) -> bool:
        """Returns whether executors would come and go by other rules than in the log."""
        differs = any(
            new.differs(each, self.run.settings) for each in (options.DYNAMIC, options.IDLE_TIMEOUT)
        )
        return differs and new.is_on(options.DYNAMIC) and self.run.manager != "local"

    def _node_start(self, cluster: Cluster | None) -> float:
        return self.prices.machines.start_seconds if cluster and cluster.autoscales else 0

    def _cache_errors(self, loads: Loads, cluster: Cluster | None, expected: Schedule) -> tuple[float, float]:
        """Returns the errors below and above, were the cache and its misses smaller or larger."""
        cache = self.cache
        fullness, logged = cache.most_fullness(loads.storage, loads.growth), cache.most_fullness(cache.logged)
        if fullness == logged or max(CACHE_SIZE_RANGE * fullness, logged) <= 1:
            return 0, 0
        hopeful = replace(loads, cache_size=1 / CACHE_SIZE_RANGE, miss_cost=1 / MISS_COST_RANGE)
        fearful = replace(loads, cache_size=CACHE_SIZE_RANGE, miss_cost=MISS_COST_RANGE)
        below, above = (
            math.log(self._outcome(each, cluster).seconds / expected.seconds) for each in (hopeful, fearful)
        )
        # Telling the logged misses from the hits is a guess too.
        unmixing = (
            SIGMA_OF_LOGGED_MISSES
            * abs(math.log(expected.seconds / self._simulation.unchanged.seconds))
            * (logged > 1)
        )
        return math.hypot(below / Z_90_PERCENT, unmixing), math.hypot(above / Z_90_PERCENT, unmixing)

    def _dangers_on_any_node(self, loads: Loads) -> Iterator[str]:
        yield from overhead_risks(self.run, loads.settings)
        yield from broadcast_risks(self.run, self.joins, loads.changes)
        yield from filter(None, [self.cache.risk(loads.storage, loads.growth)])

    def _unknown_miss(self, changes: Mapping[str, str], growth: float) -> str | None:
        if not self.cache.readings:
            return None
        storage = self.loads(self.effective(changes), growth).storage
        if not self.cache.has_unpriced_misses(storage, growth):
            return None
        return (
            f"The cache of {memory(growth * self.cache.most_bytes)} would no longer fit in memory, "
            "and the log does not show what reading it from disk costs."
        )

    def _kind_of(self, stage: Stage) -> Hashable:
        """Settings act alike on stages of one kind."""
        return self.layouts[stage].source, stage in self._joining

    @cached_property
    def _joining(self) -> set[Stage]:
        return {join.stage for join in self.joins}

    @cached_property
    def _work(self) -> LoggedWork:
        waits, weights = self._simulation.locality_waits, self._simulation.weights
        return LoggedWork(self.run, self.costs, self.layouts, self.joins, self.cache, waits, weights)


def _stage_figures(schedule: Schedule, loads: Mapping[Stage, StageLoad]) -> dict[int, tuple[float, int]]:
    return {stage.id: (end - start, loads[stage].tasks) for stage, (start, end) in schedule.spans.items()}


def predict(
    models: Sequence[StageModel],
    changes: Mapping[str, str],
    growth: float = 1,
    cluster: Cluster | None = None,
) -> Prediction | None:
    """For the first model's run. The others are of the same job and input, under any settings."""
    first = models[0].predict(changes, growth, cluster)
    if first is None:
        return None
    target = models[0].run.settings.changed(changes)
    known = [first]
    for model in models[1:]:
        names = {name for name in {*target.given, *model.run.settings.given} if options.find(name).about}
        wanted = {name: target.text(options.find(name)) for name in names if options.find(name).name == name}
        differing = {name: value for name, value in wanted.items() if value is not None}
        is_reachable = len(differing) == len(wanted)
        known += filter(None, [model.predict(differing, growth)] if is_reachable else [])
    weights = [math.hypot(each.noise, each.error_below, each.error_above) ** -2 for each in known]
    mean = sum(w * math.log(each.seconds) for w, each in zip(weights, known, strict=True)) / sum(weights)
    scatter = math.sqrt(sum((math.log(each.seconds) - mean) ** 2 for each in known) / max(len(known) - 1, 1))
    # More logs average out the logged runs' noise, but not the next run's, nor what the model gets wrong.
    noise = max(first.noise, scatter) * math.sqrt((1 + 1 / len(known)) / 2)
    return replace(
        first,
        seconds=math.exp(mean),
        cost=first.cost and first.cost * math.exp(mean) / first.seconds,
        noise=noise,
        error_below=min(each.error_below for each in known),
        error_above=min(each.error_above for each in known),
    )
