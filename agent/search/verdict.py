"""What fresh runs of the candidate and the baseline show: a t test on logarithms, fixed before they ran."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from agent.search.measurement import Config, Verdict
from agent.search.model.fit import relative_scores
from agent.search.options import Array
from agent.search.runs import Runs

FEWEST_PAIRS, MOST_PAIRS = 2, 500
NEGLIGIBLE = 0.05
"""`no-gain` means that a gain of this much, or of `min_gain` if that is more, is ruled out."""
LEAST_NOISE = 0.002
POWER = 0.8


@dataclass(frozen=True)
class Recommendation:
    config: Config
    """The best candidate, whatever the verdict."""
    verdict: Verdict
    note: str
    """Why, in one sentence."""
    speedup: float | None = None
    """Above 1 is better, for every objective. None without confirmation runs."""
    speedup_interval: tuple[float, float] | None = None
    """90%."""
    runs_to_settle: int | None = None
    """Where noise left the verdict open, about how much more budget would close it."""

    @property
    def improved(self) -> bool:
        return self.verdict == "improved"


@dataclass(frozen=True)
class Noise:
    """A standard deviation of relative scores, and the degrees of freedom that it is worth."""

    spread: float
    freedom: float

    @classmethod
    def within(cls, groups: Iterable[Array]) -> Noise:
        """The scatter of repeated runs about their own group's mean."""
        return cls.pool(cls(float(group.std(ddof=1)), len(group) - 1) for group in groups if len(group) > 1)

    @classmethod
    def pool(cls, estimates: Iterable[Noise]) -> Noise:
        parts = list(estimates)
        freedom = sum(part.freedom for part in parts)
        squares = sum(part.freedom * part.spread**2 for part in parts)
        return cls(max(math.sqrt(squares / (freedom or 1)), LEAST_NOISE), freedom)


@dataclass(frozen=True)
class Standard:
    """What a candidate must show to be called `improved`."""

    min_gain: float
    false_claims: float
    limits: Mapping[str, float]

    def power(self, gain: float, doubt: float, noise: Noise, pairs: int) -> float:
        """Roughly, the chance of a claim after so many pairs, if the gain is known to within `doubt`."""
        error, freedom = noise.spread * math.sqrt(2 / pairs), 2 * pairs - 2 + noise.freedom
        hurdle = -stdtrit(freedom, self.false_claims) * error
        spread = math.sqrt(doubt**2 + error**2 + hurdle**2 / (2 * freedom))
        return float(ndtr((gain - math.log1p(self.min_gain) - hurdle) / spread))

    def judge(self, candidate: Runs, baseline: Runs, borrowed: Noise) -> Recommendation:
        """Both sides have at least two values. A baseline that was cut off only understates the gain."""
        config = dict(candidate.measurements[0].config)
        values = np.concatenate([candidate.values, baseline.values])
        new, old = np.split(relative_scores(values, candidate.sign), [len(candidate)])
        ratios = bool((values > 0).all())
        noise = Noise.pool([Noise.within([new, old]), borrowed if ratios else Noise(0, 0)])
        gain, error = float(new.mean() - old.mean()), noise.spread * math.sqrt(1 / len(new) + 1 / len(old))
        reach = stdtrit(noise.freedom, 0.95) * error
        assured = gain + stdtrit(noise.freedom, self.false_claims) * error
        verdict, note = self._decide(assured, gain + reach, candidate, baseline)
        noisy = verdict == "inconclusive" and not note
        more = self._runs_to_settle(gain, noise) if noisy else None
        if noisy:
            remedy = (
                f"about {more} more runs would settle it" if more else "no affordable study would settle it"
            )
            note = f"Runs vary by {noise.spread:.0%}, too much to judge a difference this small; {remedy}."
        if not ratios:
            return Recommendation(config, verdict, note, runs_to_settle=more)
        low, high = np.exp(np.clip([gain - reach, gain + reach], -700, 700)).tolist()
        return Recommendation(config, verdict, note, math.exp(gain), (low, high), more)

    def _decide(self, assured: float, at_most: float, candidate: Runs, baseline: Runs) -> tuple[Verdict, str]:
        for name, bound in self.limits.items():
            outcomes = candidate.column("outcomes", name)
            if (outcomes > bound).any():
                return "no-gain", f"In fresh runs the candidate broke the limit of {bound:g} on {name}."
            if np.isnan(outcomes).any():
                return "inconclusive", f"The candidate's runs did not report {name}, which has a limit."
        if assured > math.log1p(self.min_gain):
            margin = f" by more than {self.min_gain:.0%}" if self.min_gain else ""
            return "improved", f"The candidate beat the baseline{margin} in fresh, interleaved runs."
        if baseline.exceeds(self.limits).any():
            # `no-gain` would send the user back to settings that they have ruled out.
            return "inconclusive", "The candidate kept a limit that the baseline broke, but showed no gain."
        if at_most < math.log1p(self._negligible):
            return "no-gain", f"Fresh, interleaved runs rule out a gain of {self._negligible:.0%} or more."
        return "inconclusive", ""

    @property
    def _negligible(self) -> float:
        return max(self.min_gain, NEGLIGIBLE)

    def _runs_to_settle(self, gain: float, noise: Noise) -> int | None:
        """A new confirmation that would likely show this gain or rule one out, and a search run before it."""
        mirrored = math.log1p(self._negligible) - gain + math.log1p(self.min_gain)
        for pairs in range(FEWEST_PAIRS, MOST_PAIRS):
            if self.power(max(gain, mirrored), 0, Noise(noise.spread, 0), pairs) >= POWER:
                return 2 * pairs + 1
        return None
