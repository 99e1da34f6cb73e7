"""The floor under episodic regret, and seed sampling below it.

A PSRL team pools its data when an episode ends, so every agent plays the first episode blind,
however large the team. The regret of that episode is a floor. Seed sampling pools data within the
episode. The settings are the smallest and the largest in Table 1 of Chen et al.
"""

import itertools

import pandas as pd
from _study import MEAN, main, panels
from matplotlib.figure import Figure

import bayes_psrl as bp
from bayes_psrl import envs, learners

CASES = [(5, 5, bp.Episodic(horizon=10, episodes=20)), (20, 10, bp.Episodic(75, 30))]
TEAMS = [1, 3, 10, 30, 100, 300]


def study(replicates: int, seed: int) -> tuple[pd.DataFrame, Figure]:
    """Tabulate regret per agent, the first episode's part, and the slope from the previous n."""
    team = {"PSRL": learners.PSRL(), "Seed sampling": learners.SeedSampling()}
    tables, (figure, axes) = {}, panels(len(CASES))
    for ax, (S, A, setting) in zip(axes, CASES, strict=True):
        env, H = envs.RandomMDP(S, A), setting.horizon
        results = bp.run(env, team, setting, n_agents=TEAMS, replicates=replicates, seed=seed)
        table = bp.summary(results)[MEAN]
        table["first_episode"] = bp.summary(results, step=H)["mean"]
        for smaller, n in itertools.pairwise(TEAMS):
            for name, slope in bp.scaling(results.sel(n_agents=[smaller, n]))["exponent"].items():
                table.loc[(name, n), "exponent"] = slope
        title = f"S = {S}, A = {A}, {setting.episodes} episodes of {H} steps"
        tables[title] = table

        bp.plot_scaling(results, ax=ax)
        floor = table.loc[("PSRL", TEAMS[-1]), "first_episode"]
        ax.axhline(
            floor, color="black", linestyle="--", lw=0.8, label="Floor: PSRL's first episode"
        )
        ax.set_title(title)
    return pd.concat(tables, names=["setting"]), figure


if __name__ == "__main__":
    main(study, replicates=50)
