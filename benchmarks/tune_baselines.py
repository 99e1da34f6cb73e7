"""Choose the baselines' defaults: python benchmarks/tune_baselines.py [UCB UCRL2 UCBVI RLSVI]

No world here is one that the documentation reports on, and all have noisy rewards. A candidate's
score is the geometric mean, over worlds and team sizes, of its regret as a share of Random's.
Random worlds carry half the weight, and worlds that need deep exploration the other half.
Scores within 5% count as tied. Ties go to the largest scale, since too little exploration costs
more the longer a run lasts, and then to UCB's largest decay, which averages most.
"""

import dataclasses
import sys

import numpy as np
import pandas as pd

import bayes_psrl as bp
from bayes_psrl import envs, learners

HEADROOM = [0, 100, 300, 1000]
GRIDS = {
    "UCB": {
        "scale": [0.1, 0.2, 0.4],
        "headroom": [100, 300],
        "discount": [0.8, 0.9, 0.95],
        "decay": [0.3, 0.5, 0.7],
    },
    "UCRL2": {"scale": [0.005, 0.01, 0.02, 0.05], "headroom": HEADROOM},
    "UCBVI": {"scale": [0.01, 0.03, 0.1], "headroom": HEADROOM},
    "RLSVI": {"scale": [0.1, 0.2, 0.4], "headroom": HEADROOM},
}


def noisy(mdp: bp.MDP, share: float = 0.5) -> bp.MDP:
    """Noise in proportion to each reward, so a sparse world still hides its range."""
    return dataclasses.replace(mdp, reward_sd=np.maximum(mdp.reward_sd, share * abs(mdp.rewards)))


WORLDS = {
    ("random", "8x4"): (envs.RandomMDP(8, 4, reward_sd=1), bp.Episodic(20, 40)),
    ("random", "15x6"): (envs.RandomMDP(15, 6, reward_sd=0.5), bp.Episodic(40, 25)),
    ("random", "25x6 short"): (envs.RandomMDP(25, 6, reward_sd=0.3), bp.Episodic(8, 25)),
    ("random", "7x7 cont."): (envs.RandomMDP(7, 7, reward_sd=1), bp.Continuing(1500)),
    ("random", "3x6 long"): (envs.RandomMDP(3, 6, reward_sd=1), bp.Episodic(12, 500)),
    ("deep", "river 5"): (noisy(envs.river_swim(5)), bp.Episodic(15, 200)),
    ("deep", "river 8"): (noisy(envs.river_swim(8)), bp.Episodic(30, 200)),
    ("deep", "river 7 cont."): (noisy(envs.river_swim(7)), bp.Continuing(5000)),
    ("deep", "chain 7"): (envs.chain(7), bp.Episodic(7, 300)),
    ("deep", "sea 5"): (noisy(envs.deep_sea(5)), bp.Episodic(5, 300)),
}


def shares(name: str) -> pd.DataFrame:
    """Regret as a share of Random's, by candidate and world: the geometric mean over n = 1, 25."""
    grid = pd.MultiIndex.from_product(GRIDS[name].values(), names=list(GRIDS[name]))
    settings = [dict(zip(grid.names, values, strict=True)) for values in grid]
    team = {str(setting): getattr(learners, name)(**setting) for setting in settings}
    columns = {}
    for world, (env, setting) in WORLDS.items():
        if setting.horizon or name in ("UCB", "UCRL2"):
            results = bp.run(
                env, team | {"random": learners.Random()}, setting, n_agents=[1, 25],
                replicates=32, seed=1, threads=1, progress=False,
            )  # fmt: skip
            regret = np.log(results.regret.isel(step=-1).mean("replicate")).mean("n_agents").values
            columns[world] = np.exp(regret[:-1] - regret[-1])
    return pd.DataFrame(columns, index=grid)


if __name__ == "__main__":
    for name in sys.argv[1:] or GRIDS:
        table = shares(name)
        score = np.exp(np.log(table).T.groupby(level=0).mean().mean())
        ranked = table.droplevel(0, axis=1).assign(score=score).sort_values("score")
        tied = ranked[ranked.score <= 1.05 * ranked.score.min()].reset_index()
        chosen = tied.nlargest(1, [key for key in ("scale", "decay") if key in tied])
        chosen = chosen[list(GRIDS[name])].iloc[0].to_dict()
        print(f"{name}: {chosen}", ranked.head(8).round(3).to_string(), sep="\n", flush=True)
