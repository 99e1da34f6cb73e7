"""RiverSwim, beside Table 1 of Osband, Russo and Van Roy (NeurIPS 2013).

One agent takes 10,000 steps. PSRL has their prior: Dirichlet(1/S) rows, and normal-gamma rewards
with mean 1 and pseudo-count 1, whose precision is taken to be Gamma(1/2, 1/2). UCRL2 runs with the
theory's confidence widths, and with fractions of them to show how much they matter.
"""

import pandas as pd
from _study import MEAN, main, panels
from matplotlib.figure import Figure

import bayes_psrl as bp
from bayes_psrl import envs, learners, models

SETTINGS: dict[str, bp.Episodic | bp.Continuing] = {
    "episodic": bp.Episodic(horizon=20, episodes=500),
    "continuing": bp.Continuing(10_000),
}
PUBLISHED = {  # means of 20 runs
    ("episodic", "PSRL"): 68.8,
    ("episodic", "UCRL2"): 1260,
    ("continuing", "PSRL"): 106,
    ("continuing", "UCRL2"): 3640,
}


def study(replicates: int, seed: int) -> tuple[pd.DataFrame, Figure]:
    """Tabulate total regret; `se_of_20` is the noise of a mean of 20 runs of realised regret."""
    prior = models.Independent(models.Dirichlet(1 / 6), models.NormalGamma(1, 1, 0.5, 0.5))
    team = {"PSRL": learners.PSRL(prior), "UCRL2": learners.UCRL2(theory=True, reward_range=(0, 1))}
    for scale in (0.5, 0.25):
        team[f"UCRL2, widths × {scale}"] = learners.UCRL2(scale=scale, reward_range=(0, 1))

    tables, (figure, axes) = {}, panels(2)
    for ax, (name, setting) in zip(axes, SETTINGS.items(), strict=True):
        results = bp.run(envs.river_swim(6), team, setting, replicates=replicates, seed=seed)
        table = bp.summary(results)[MEAN]
        table["se_of_20"] = bp.summary(results, variable="realized_regret")["sd"] / 20**0.5
        tables[name] = table.droplevel("n_agents")
        bp.plot_regret(results, ax=ax)
        published = [PUBLISHED[name, learner] for learner in ("PSRL", "UCRL2")]
        ax.plot([setting.steps] * 2, published, "k*", ms=7, label="Published: PSRL, UCRL2")
        ax.set(title=name.capitalize(), yscale="log", ylim=(10, 6000))
    return pd.concat(tables, names=["setting"]).assign(published=pd.Series(PUBLISHED)), figure


if __name__ == "__main__":
    main(study, replicates=100)
