"""Gammas and normals of draws large enough to span the kernels' batches and fill their queue."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats
from scipy.special import gammainc, ndtr, ndtri

from bayes_psrl._compiled.gamma import gammas
from bayes_psrl._compiled.variates import Members, normals
from tests.priors.cases import LEVEL

SHAPES = np.array([0.2, 1.01, 2, 3, 40, 1e6])


def shapes_with(share, size, rng):
    """Shapes of 1, but for about this share of the cells."""
    return np.where(rng.random(size) < share, rng.choice(SHAPES, size), 1)


def assert_independent_uniforms(u):
    """``u[draw, cell]``: in every cell, in the tails of all, and between any two cells."""
    n, cells = u.shape
    assert stats.kstest(u, "uniform").pvalue.min() > LEVEL / cells
    for tail in u, 1 - u:
        for chance in 1e-2, 1e-4:
            assert stats.binomtest(int((tail < chance).sum()), u.size, chance).pvalue > LEVEL
    z = np.corrcoef(u.T)[np.triu_indices(cells, 1)] * np.sqrt(n)
    assert np.abs(z).max() < -ndtri(LEVEL / z.size)
    assert abs(z.mean()) < -ndtri(LEVEL) / np.sqrt(z.size)


@pytest.mark.parametrize(("share", "smooth"), [(0.1, False), (0.9, False), (0.5, True)])
def test_gammas_follow_their_own_posterior(share, smooth):
    rng = np.random.default_rng(0)
    shapes, rows = shapes_with(share, (3, 13, 5, 13), rng), rng.integers(3, size=2000)
    drawn = gammas(
        shapes, Members(rows, np.arange(2000, dtype=np.uint64), smooth), 0, normalise=False
    )
    u, own = gammainc(shapes[rows], drawn), shapes[rows]
    assert_independent_uniforms(u.reshape(len(u), -1))
    for shape in 1, *SHAPES:
        assert stats.kstest(u[own == shape], "uniform").pvalue > LEVEL


@pytest.mark.parametrize("size", [(3, 2), (41, 13)])
def test_normals_are_independent(size):
    who = Members(np.zeros(2000, np.int64), np.arange(2000, dtype=np.uint64))
    z = normals(np.zeros((1, *size)), np.ones((1, *size)), who, 0)
    assert_independent_uniforms(ndtr(z).reshape(len(z), -1))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 45), st.integers(1, 14), st.floats(0, 1), st.booleans(), st.integers(0, 99))
def test_a_draw_does_not_depend_on_the_others_in_its_call(S, A, share, smooth, seed):
    rng = np.random.default_rng(seed)
    shapes, rows = shapes_with(share, (2, S, A, S), rng), np.sort(rng.integers(2, size=30))
    seeds, (mean, sd) = rng.integers(2**64, size=30, dtype=np.uint64), rng.random((2, 2, S, A))

    def draw(some):
        who = Members(rows[some], seeds[some], smooth)
        return gammas(shapes, who, 7, normalise=True), normals(mean, sd, who, 7)

    for together, *apart in zip(draw(np.s_[:]), *map(draw, np.s_[:1, 1:12, 12:]), strict=True):
        assert_array_equal(together, np.concatenate(apart))
