"""Ten runs, most of them on advice, as a first live study has."""

import numpy as np
import pytest

from agent import Space, Tuner

SPACE = Space.from_dict(
    {"partitions": {"low": 2, "high": 400, "log": True, "default": 200}}
    | {f"idle{number}": {"low": 0, "high": 10, "default": 5} for number in range(8)}
)
ADVICE = [{"partitions": 2, "idle0": 9}, {"partitions": 2}, {"idle0": 9}, {"partitions": 4, "idle1": 0}]


@pytest.mark.parametrize("seed", range(4))
def test_a_plain_gain_is_confirmed_and_most_idle_options_are_left_alone(seed):
    rng = np.random.default_rng(seed)
    tuner = Tuner(SPACE, direction="minimize", budget=10, seed=seed, try_first=ADVICE)
    while not tuner.done:
        config = tuner.ask()
        tuner.tell(config, (25 + config["partitions"] / 12) * rng.lognormal(0, 0.05))
    found = tuner.recommend()
    assert found.improved
    assert sum(found.config[f"idle{number}"] != 5 for number in range(8)) <= 3
