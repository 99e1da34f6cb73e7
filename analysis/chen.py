"""Chen et al. (NeurIPS 2022) under the set-up of their own scripts, beside their numbers.

The scripts (github.com/runjerry/concurrent_psrl) differ from the paper's text: mean rewards are
|N(0, 1)|, and regret is counted per step against one simulated agent who follows the true world's
stationary policy at discount 0.99. That yardstick is evaluated exactly here, in mean and variance.
"""

import numpy as np
import pandas as pd
from _study import MEAN, main, panels, plot_intervals
from matplotlib.figure import Figure

import bayes_psrl as bp
from bayes_psrl import envs, learners

S, A, DISCOUNT, SETTING = 20, 10, 0.99, bp.Episodic(horizon=75, episodes=30)
PUBLISHED = pd.Series({2: 0.278, 10: 0.097, 50: 0.041, 100: 0.038})  # from their plotting script
PUBLISHED_WORLDS = 10


def make_world(rng: np.random.Generator) -> bp.MDP:
    """Draw Dirichlet(1) transitions and noiseless |N(0, 1)| rewards."""
    return bp.MDP(rng.dirichlet(np.ones(S), (S, A)), np.abs(rng.standard_normal((S, A))))


def yardstick(world: bp.MDP, horizon: int) -> tuple[float, float]:
    """Return the mean and variance of an episode's return under the discounted-optimal policy."""
    pairs = np.arange(world.n_states), bp.planning.discounted(world, DISCOUNT).policy
    P, r = world.transitions[pairs], world.rewards[pairs]
    value = square = np.zeros(world.n_states)
    for _ in range(horizon):
        value, square = r + P @ value, r**2 + 2 * r * (P @ value) + P @ square
    mean = float(world.initial @ value)
    return mean, float(world.initial @ square) - mean**2


def study(replicates: int, seed: int) -> tuple[pd.DataFrame, Figure]:
    """Tabulate regret per agent and step; `published_se` is the noise of a run of their size."""
    env, psrl = envs.Sampled(make_world), learners.PSRL(discount=DISCOUNT, tolerance=0.01)
    results = bp.run(env, psrl, SETTING, n_agents=PUBLISHED.index, replicates=replicates, seed=seed)
    worlds = (env.world(i, seed) for i in range(replicates))
    value, variance = np.transpose([yardstick(world, SETTING.horizon) for world in worlds])

    final = results[["regret", "realized_regret"]].isel(step=[-1]) / SETTING.steps
    theirs = final - (results["optimum"] - value) / SETTING.horizon
    table = bp.summary(theirs).loc["PSRL", MEAN]
    spread = bp.summary(theirs, variable="realized_regret").loc["PSRL", "sd"]
    one_world = spread**2 + SETTING.episodes * variance.mean() / SETTING.steps**2
    table["against_optimum"] = bp.summary(final).loc["PSRL", "mean"]
    table["published"], table["published_se"] = PUBLISHED, np.sqrt(one_world / PUBLISHED_WORLDS)
    table["ratio"] = table["mean"] / PUBLISHED

    figure, (ax,) = panels(1)
    plot_intervals(ax, table.index, table, "mean", marker="o", label="bayes_psrl, with 95% CI")
    label = "Chen et al., ± 2 se of a run of their size"
    ax.errorbar(table.index, PUBLISHED, 2 * table["published_se"], fmt="s", capsize=2, label=label)
    ax.set(xscale="log", ylim=(0, None), xlabel="Agents, n", ylabel="Regret per agent and step")
    ax.set_xticks(table.index, table.index)
    return table, figure


if __name__ == "__main__":
    main(study, replicates=200)
