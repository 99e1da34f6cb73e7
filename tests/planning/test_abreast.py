"""Sixteen MDPs abreast get the very policies that each gets alone."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bayes_psrl._compiled.tiles import pack
from bayes_psrl.mdp import Layout
from bayes_psrl.planning.abreast import suit_abreast
from bayes_psrl.planning.batch import Planner, Policies


@given(
    shape=st.sampled_from([(1, 3), (2, 32), (3, 2), (5, 5), (7, 4), (16, 1)]),
    copies=st.sampled_from([1, 1, 2]),
    m=st.integers(16, 50),
    criterion=st.sampled_from([(1, 1.0), (9, 1.0), (200, 1.0), (None, 0.9), (None, 1.0)]),
    alpha=st.sampled_from([0.02, 1]),
    rewards=st.sampled_from(["normal", "tied", "vast"]),
    dtype=st.sampled_from([np.float32, np.float64]),
    seed=st.integers(0, 2**32),
)
def test_a_batch_gets_the_policies_of_its_members(
    shape, copies, m, criterion, alpha, rewards, dtype, seed
):
    rng, (S, A), (horizon, discount) = np.random.default_rng(seed), shape, criterion
    copies = copies if S * A < 16 else 1
    allowed = rng.random(shape) < 0.8
    allowed[:, 0] = True
    layout = Layout(S, A, allowed=allowed)
    tiles = pack(rng.dirichlet(np.full(S, alpha), (m, S, A * copies))).astype(dtype)
    r = rng.normal(size=(m, S, A * copies))
    r = {"normal": r, "tied": r.round(), "vast": r * 1e20 ** (r > 2)}[rewards]
    assert suit_abreast(tiles, r) and not suit_abreast(tiles[:1], r[:1])

    slots = rng.permutation(m)
    together, alone = (Policies.empty(m, layout, horizon) for _ in range(2))
    Planner(layout, horizon, discount).solve(tiles, r, slots, together)
    for one in (slice(i, i + 1) for i in range(m)):
        Planner(layout, horizon, discount).solve(tiles[one], r[one], slots[one], alone)
    np.testing.assert_array_equal(together.depth, alone.depth)
    used = np.arange(horizon or 1) < alone.depth[:, None]
    np.testing.assert_array_equal(together.masks[used][..., :S], alone.masks[used][..., :S])
