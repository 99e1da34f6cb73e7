"""How often each sampling branch of optimistic PSRL is optimistic.

A row q, sampled after N visits to a pair whose true row is p, is optimistic for values h if
q·h ≥ p·h. Lemma B.1 of Chen et al. rests on a chance of at least 1/(2S) in the simple branch, and
of order 1/S in the Dirichlet branch, for every h. A random h would give 1/2 by symmetry, so here h
is the hard case: one good state, which p reaches with probability 1/S or 0.9.
"""

from typing import Any

import numpy as np
import pandas as pd
from _study import main, panels, plot_intervals
from matplotlib.figure import Figure
from scipy.stats import binomtest

from bayes_psrl.learners import OptimisticPSRL

STATES, A, T = [2, 4, 8, 16, 32, 64], 5, 10_000
TRUE_CHANCES = {"1/S": lambda S: 1 / S, "0.9": lambda S: 0.9}


def branches(S: int) -> dict[str, tuple[dict[str, Any], int]]:
    """Return, by name, the constants that force a branch and the number of visits."""
    practical = OptimisticPSRL(psi=1).constants(S, A, 1, T)
    theory = OptimisticPSRL(psi=1, theory=True).constants(S, A, 1, T)
    return {
        "Simple, N = 5": (practical | {"eta": np.inf}, 5),
        "Simple, N = 1,000": (practical | {"eta": np.inf}, 1000),
        "Default Dirichlet, N = 10": (practical, 10),
        "Default Dirichlet, N = 1,000": (practical, 1000),
        "Theory's Dirichlet, N = η": (theory, int(theory["eta"]) + 1),
    }


def count_optimistic(
    p: np.ndarray, constants: dict[str, Any], visits: int, trials: int, rng: np.random.Generator
) -> int:
    """Count the trials, each a pair of one MDP, whose sample gives state 0 at least p[0]."""
    counts = rng.multinomial(visits, p, size=(len(p), -(-trials // len(p))))
    q = OptimisticPSRL().sample_rows(counts.astype(float), constants, rng)
    return int((q[0, ..., 0].ravel()[:trials] >= p[0]).sum())


def study(replicates: int, seed: int) -> tuple[pd.DataFrame, Figure]:
    """Tabulate the chance that one sample is optimistic, with its Clopper–Pearson interval."""
    rng, tables, (figure, axes) = np.random.default_rng(seed), {}, panels(2, sharey=True)
    for ax, (case, true_chance) in zip(axes, TRUE_CHANCES.items(), strict=True):
        rows: dict[str, dict[int, tuple[float, ...]]] = {}
        for S in STATES:
            p = np.r_[true_chance(S), np.full(S - 1, (1 - true_chance(S)) / (S - 1))]
            for name, (constants, visits) in branches(S).items():
                test = binomtest(
                    count_optimistic(p, constants, visits, replicates, rng), replicates
                )
                rows.setdefault(name, {})[S] = test.statistic, *test.proportion_ci()
        for name, marker in zip(rows, "os^Dv", strict=True):
            table = pd.DataFrame(rows[name], ["chance", "chance_lb", "chance_ub"]).T
            tables[case, name] = table
            plot_intervals(ax, STATES, table, "chance", marker=marker, label=name)
        ax.plot(STATES, 0.5 / np.array(STATES), "k--", lw=0.8, label="1/(2S)")
        ax.set(title=f"The good state has probability {case}", xlabel="States, S", xscale="log")
        ax.set(yscale="log", ylim=(1e-3, 1))
        ax.set_xticks(STATES, map(str, STATES))
        ax.set_xticks([], minor=True)
    axes[0].set_ylabel("Chance of optimism, with 95% CI")
    return pd.concat(tables, names=["true_chance", "branch", "n_states"]), figure


if __name__ == "__main__":
    main(study, replicates=20_000)
