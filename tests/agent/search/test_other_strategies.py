import numpy as np
import pytest

from agent import Space, Tuner

SPACE = Space.from_dict(
    {
        "x": {"low": 0.0, "high": 1.0},
        "memory": {"low": "1g", "high": "8g"},
        "codec": {"choices": ["a", "b", "c"]},
    }
)


def seconds(config):
    return 10 + 100 * (config["x"] - 0.4) ** 2 + 10 * (config["codec"] != "b")


@pytest.mark.parametrize("strategy", ["nn", "dac", "bo"])
def test_a_baseline_finds_a_valley_that_a_line_cannot(strategy):
    rng = np.random.default_rng(0)
    today = {"x": 1.0, "codec": "a"}
    tuner = Tuner(SPACE, strategy=strategy, direction="minimize", budget=60, baseline=today, confirm=False)
    while not tuner.done:
        config = tuner.ask()
        tuner.tell(config, seconds(config) * rng.lognormal(0, 0.01))
    found = tuner.recommend().config
    assert seconds(found) < 12.5
    assert all(SPACE[name].contains(found[name]) for name in SPACE)
