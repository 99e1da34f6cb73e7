"""Independent answers for small MDPs: enumeration in exact arithmetic, and linear programs."""

import itertools
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st
from scipy.optimize import linprog

import bayes_psrl as bp

KINDS = ("dense", "sparse", "deterministic", "leaky")


def awkward_mdp(seed, S, A, kind, masked):
    """Sparse and deterministic MDPs are often periodic or multichain; leaky ones almost are."""
    rng = np.random.default_rng(seed)
    p = rng.dirichlet(np.ones(S), (S, A))
    if kind != "dense":
        kept = rng.random(p.shape) < (0.3 if kind == "sparse" else 0)
        kept |= np.eye(S, dtype=bool)[rng.integers(S, size=(S, A))]
        leaks = (
            (kind == "leaky") * (rng.random(p.shape) < 0.4) * 0.1 ** rng.integers(3, 40, p.shape)
        )
        p = p * np.where(kept, 1, leaks)
    rewards = rng.normal(size=(S, A)) if seed % 2 else rng.integers(3, size=(S, A))
    allowed = (rng.random((S, A)) > 0.3 * masked) | np.eye(A, dtype=bool)[rng.integers(A, size=S)]
    terminal = rng.random(S) < 0.2 * masked
    initial = rng.dirichlet(np.ones(S)) if seed % 3 else np.eye(S)[0]
    return bp.MDP(p / p.sum(-1, keepdims=True), rewards, initial, 0, allowed, terminal)


def mdps(states=(1, 4), actions=(1, 3), kinds=KINDS):
    sizes = st.integers(*states), st.integers(*actions)
    return st.builds(
        awkward_mdp, st.integers(0, 10**9), *sizes, st.sampled_from(kinds), st.booleans()
    )


def restarting(mdp):
    return np.where(mdp.terminal[:, None, None], mdp.initial, mdp.transitions)


def policies(mdp):
    return itertools.product(*(np.flatnonzero(row) for row in mdp.allowed))


def exact_values(p, r, policy, discount):
    """Solve v = r + discount P v in rationals."""
    rows = []
    for s, a in enumerate(policy):
        chances = [Fraction(x) for x in p[s, a]]
        row = [(s == t) - discount * x / sum(chances) for t, x in enumerate(chances)]
        rows.append([*row, Fraction(r[s, a])])
    for i in range(len(rows)):
        rows[i] = [x / rows[i][i] for x in rows[i]]
        for j in set(range(len(rows))) - {i}:
            rows[j] = [x - rows[j][i] * y for x, y in zip(rows[j], rows[i], strict=True)]
    return [row[-1] for row in rows]


def exact_gain(mdp, policy):
    """The gain is the limit of (1 - discount) v; no leak here is near as small as this one."""
    leak = Fraction(1, 10**200)
    values = exact_values(restarting(mdp), mdp.mean_rewards, policy, 1 - leak)
    return np.array([float(leak * value) for value in values])


def _least(cost, matrix, bound):
    result = linprog(cost, -matrix, -bound, bounds=(None, None))
    assert result.success
    return result.x


def discounted_by_lp(mdp, discount):
    matrix = (np.eye(mdp.n_states)[:, None] - discount * mdp.transitions)[mdp.allowed]
    return _least(np.ones(mdp.n_states), matrix, mdp.mean_rewards[mdp.allowed])


def gain_by_lp(mdp):
    """The multichain program: least g with g >= P g and g + h >= r + P h."""
    S = mdp.n_states
    own = np.broadcast_to(np.eye(S)[:, None], mdp.transitions.shape)[mdp.allowed]
    drift = own - restarting(mdp)[mdp.allowed]
    matrix = np.block([[drift, 0 * drift], [own, drift]])
    bound = np.r_[np.zeros(len(own)), mdp.mean_rewards[mdp.allowed]]
    return _least(np.r_[np.ones(S), np.zeros(S)], matrix, bound)[:S]


def diameter_by_lp(mdp):
    longest = 0
    for target in range(mdp.n_states):
        rest = np.arange(mdp.n_states) != target
        drift = (np.eye(mdp.n_states)[:, None] - restarting(mdp))[mdp.allowed & rest[:, None]]
        result = linprog(-np.ones(rest.sum()), drift[:, rest], np.ones(len(drift)))
        longest = max(longest, result.x.max() if result.success else np.inf)
    return longest
