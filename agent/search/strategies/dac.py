"""DAC: run random configurations, model them with boosted trees, and search the model genetically."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor

from agent.search.options import Array
from agent.search.runs import Mask, Runs, among
from agent.search.strategies.rs import FEWEST_TO_FIT, Rs

TREES = 60
POPULATION = 60
GENERATIONS = 30
MUTATION_RATE = 0.05

Fitness = Callable[[Array], Array]


class Dac(Rs):
    def pick(self, runs: Runs, rng: np.random.Generator) -> Array:
        known = self.training(runs)
        # Candidates can all be ranked, which finds the best point that breeding could.
        if self.problem.candidates is not None or known.finished.sum() < FEWEST_TO_FIT:
            return super().pick(runs, rng)
        predict = self._model(known)
        bad = runs.points[~runs.finished | runs.exceeds(self.problem.limits)]
        return self._evolve(self.eligible(runs), lambda p: np.where(among(p, bad), -np.inf, predict(p)), rng)

    def best_predicted(self, known: Runs, points: Array) -> Array:
        best: Array = points[np.argmax(self._model(known)(points))]
        return best

    def _model(self, known: Runs) -> Fitness:
        features = self.problem.space.features
        trees = GradientBoostingRegressor(
            n_estimators=TREES, max_features=0.5, random_state=self.problem.rng(len(known), 3).integers(2**31)
        )
        trees.fit(features(known.points), self.scores(known))
        return lambda points: trees.predict(features(points))

    def _evolve(self, population: Array, fitness: Fitness, rng: np.random.Generator) -> Array:
        """Parents compete with their children, so the best point so far is never lost."""
        for _ in range(GENERATIONS):
            parents = population[np.argsort(-fitness(population), kind="stable")[:POPULATION]]
            mothers, fathers = parents[rng.integers(len(parents), size=(2, POPULATION))]
            children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
            mutated = rng.random(children.shape) < MUTATION_RATE
            children = np.where(mutated, self.problem.space.sample(POPULATION, rng), children)
            population = np.vstack([parents, children[self._in_space(children)]])
        best: Array = population[np.argmax(fitness(population))]
        return best

    def _in_space(self, points: Array) -> Mask:
        """A child of the baseline may have inherited a value from outside the space, or none."""
        options = self.problem.space.options
        snapped = np.column_stack(
            [option.snap(at) for option, at in zip(options, np.nan_to_num(points).T, strict=True)]
        )
        return np.asarray((snapped == points).all(axis=1))
