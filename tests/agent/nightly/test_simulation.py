"""One month of each kind. benchmarks.nightly runs twenty."""

from testbed.simulated_nights import CLOSE, MOVE, NIGHTS, flat, loss, month, moved


def test_where_nothing_matters_nothing_is_promoted_and_few_runs_are_spent(tmp_path):
    nights = month(flat, 0, tmp_path)
    assert {night.action for night in nights} == {"kept"}
    assert sum(night.runs for night in nights) < 12 * NIGHTS / 2


def test_it_follows_a_best_setting_that_moves(tmp_path):
    nights = month(moved, 2, tmp_path, nights=range(1, MOVE + 3))
    assert loss(nights[MOVE - 2], MOVE, 2) > 0.3
    assert loss(nights[-1], MOVE, 2) <= CLOSE
