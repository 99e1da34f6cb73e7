"""Lemma C.2 of Agrawal and Jia (NeurIPS 2017), as the number of states grows.

With p̂ the frequencies of N draws from p, it says that Z = max (p̂ − p)·v over v in [0, 1]^S is at
most √(2·log(1/ρ)/N) with probability 1 − ρ, whatever S. But Z is half the L1 distance from p̂ to p,
which for uniform p is about √((S − 1)/2πN). One v, fixed before the draws, serves as a control.
"""

import numpy as np
import pandas as pd
from _study import main, panels
from matplotlib.figure import Figure

STATES, N, RHO = [2, 4, 8, 16, 24, 32, 48, 64, 128, 256], 10_000, 0.05
CLAIMED = np.sqrt(2 * np.log(1 / RHO))  # like all deviations here, in units of 1/√N


def study(replicates: int, seed: int) -> tuple[pd.DataFrame, Figure]:
    """Tabulate the mean and the 1 − ρ quantile of √N·Z, and how often the bound is exceeded."""
    rng, rows = np.random.default_rng(seed), {}
    for S in STATES:
        error = np.sqrt(N) * (rng.multinomial(N, np.full(S, 1 / S), replicates) / N - 1 / S)
        worst, fixed = np.maximum(error, 0).sum(axis=1), error[:, : S // 2].sum(axis=1)
        rows[S] = {
            "mean": worst.mean(),
            "quantile": np.quantile(worst, 1 - RHO),
            "claimed": CLAIMED,
            "exceeded": np.mean(worst > CLAIMED),
            "fixed_quantile": np.quantile(fixed, 1 - RHO),
            "fixed_exceeded": np.mean(fixed > CLAIMED),
        }
    table = pd.DataFrame(rows).T.rename_axis("n_states")

    figure, (ax,) = panels(1)
    ax.plot(table["quantile"], marker="o", label="The worst v, as in the lemma")
    ax.plot(table["fixed_quantile"], marker="s", label="A fixed v")
    ax.axhline(CLAIMED, color="black", linestyle="--", lw=0.8, label="The claimed bound")
    ax.set(xscale="log", xlabel="States, S", ylim=(0, None))
    ax.set_ylabel(f"{1 - RHO:.0%} quantile of √N·(p̂ − p)·v")
    return table, figure


if __name__ == "__main__":
    main(study, replicates=10_000)
