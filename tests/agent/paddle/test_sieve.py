import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from sklearn.utils.estimator_checks import check_estimator

from agent.paddle import DiscreteSieve, LinearSieve
from agent.paddle.sieve import DIAGONAL, Layer, sift, total_correlation


def block(columns, correlation):
    return np.full((columns, columns), correlation) + (1 - correlation) * np.eye(columns)


def layers_of(covariance):
    return sift(covariance, 1e-3, 10, np.random.RandomState(0))


BLOCKS = block_diag(block(5, 0.8), block(3, 0.6), np.eye(2))


@pytest.fixture
def rows():
    return np.random.default_rng(0).multivariate_normal(np.arange(10), BLOCKS, 400)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("sieve", [LinearSieve(), DiscreteSieve()], ids=repr)
def test_passes_the_estimator_checks_of_scikit_learn(sieve):
    check_estimator(sieve)


@given(st.integers(0, 2**32 - 1), st.integers(2, 8))
def test_any_factor_splits_total_correlation_exactly(seed, columns):
    random = np.random.default_rng(seed)
    covariance = np.cov(random.standard_normal((columns, 3 * columns)))
    layer = Layer.of(covariance, random.standard_normal(columns))
    left = total_correlation(layer.remainder(covariance))
    assert total_correlation(covariance) == pytest.approx(layer.explained + left, abs=1e-9)
    assert sum(found.explained for found in layers_of(covariance)) <= total_correlation(covariance) + 1e-9


def test_one_factor_explains_equally_correlated_columns():
    (layer,) = layers_of(block(5, 0.8))
    assert layer.explained == pytest.approx(2.5013, abs=1e-4)
    assert 1 - np.exp(-2 * layer.information) == pytest.approx([0.8] * 5, abs=2e-3)
    assert total_correlation(layer.remainder(block(5, 0.8))) == pytest.approx(0, abs=1e-4)


def test_two_columns_share_their_mutual_information():
    (layer,) = layers_of(block(2, 0.6))
    assert layer.explained == pytest.approx(0.2231, abs=1e-4)


def test_each_block_gets_a_layer_of_its_own():
    first, second = layers_of(BLOCKS)
    assert (first.explained, second.explained) == pytest.approx((2.5013, 0.5221), abs=2e-4)
    assert np.flatnonzero(first.information > 1e-3).tolist() == [0, 1, 2, 3, 4]
    assert np.flatnonzero(second.information > 1e-3).tolist() == [5, 6, 7]


def test_independent_columns_yield_no_factor():
    noise = np.random.default_rng(0).standard_normal((1000, 10))
    assert LinearSieve().fit_transform(noise).shape == (1000, 0)


def test_units_and_order_of_columns_do_not_matter(rows):
    changed = (rows * np.logspace(-6, 9, 10))[:, ::-1]
    explained = LinearSieve().fit(rows).explained_
    assert len(explained) == 2
    assert LinearSieve().fit(changed).explained_ == pytest.approx(explained, abs=1e-3)


@pytest.mark.parametrize("sieve", [LinearSieve, DiscreteSieve])
def test_a_score_depends_only_on_the_seed_and_the_row(sieve, rows):
    rows = rows.round()
    scores = sieve(max_layers=2, random_state=3).fit_transform(rows)
    again = sieve(max_layers=2, random_state=3).fit(rows)
    assert scores.size
    assert np.array_equal(again.transform(rows), scores)
    assert again.transform(rows[7:8]) == pytest.approx(scores[7:8], abs=1e-12)


def test_repeated_constant_and_too_many_columns_stay_finite(rows):
    wide = np.column_stack([np.tile(rows[:8], 3), np.ones(8)])
    sieve = LinearSieve().fit(wide)
    assert sieve.explained_.size
    assert np.isfinite(sieve.transform(wide)).all()
    assert sieve.information_[:, -1] == pytest.approx(0, abs=1e-3)


def test_scores_are_those_of_one_layer_after_another_and_rebuild_the_rows(rows):
    sieve = LinearSieve().fit(rows)
    scores, remainder = sieve.transform(rows), sieve.remainder(rows)
    left = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    layers = sift(np.corrcoef(rows.T) + DIAGONAL * np.eye(10), 0.05, 10, np.random.RandomState(0))
    for layer, score in zip(layers, scores.T, strict=True):
        factor = left @ layer.weights
        assert score == pytest.approx(factor / np.sqrt(layer.variance), abs=1e-9)
        left -= np.outer(factor, layer.covariances / layer.variance)
    assert remainder == pytest.approx(left * rows.std(axis=0), abs=1e-9)
    assert sieve.mean_ + scores @ sieve.loadings_ + remainder == pytest.approx(rows, abs=1e-9)


@pytest.fixture
def bits():
    return np.tile([[0.0, 0], [0, 1], [1, 0], [1, 1]], (100, 1)).T


def test_copies_of_two_bits_give_two_discrete_layers(bits):
    sieve = DiscreteSieve().fit(np.transpose([bits[0]] * 4 + [bits[1]] * 3))
    assert sieve.explained_ == pytest.approx([3 * np.log(2), 2 * np.log(2)], abs=0.01)
    assert (sieve.information_ > 0.1).tolist() == [[True] * 4 + [False] * 3, [False] * 4 + [True] * 3]


def test_two_states_find_little_of_an_exclusive_or():
    a, b = np.random.default_rng(0).integers(2, size=(2, 4000))
    sieve = DiscreteSieve(max_layers=1, threshold=-1).fit(np.transpose([a, b, a ^ b]))
    assert sieve.explained_ / np.log(2) == pytest.approx([0.17], abs=0.02)


def test_missing_and_unseen_categories_add_nothing(bits):
    sieve = DiscreteSieve().fit(np.transpose([bits[0]] * 4))
    assert sieve.transform([[np.nan] * 4, [7] * 4]) == pytest.approx(0.5)
    assert sieve.transform([[np.nan, 7, 1, 1]]) == pytest.approx(sieve.transform([[1] * 4]), abs=1e-3)
