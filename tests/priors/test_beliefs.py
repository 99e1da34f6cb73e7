"""The batched belief of a run agrees with the public methods."""

import numpy as np
import pytest
from scipy import stats

import bayes_psrl as bp
from bayes_psrl import envs, learners
from bayes_psrl._compiled.philox import seeds_from
from bayes_psrl._compiled.tiles import pack, unpack
from bayes_psrl._compiled.variates import Members
from bayes_psrl.mdp import Layout
from bayes_psrl.models import Beta, Dirichlet, Independent, Mixture, Normal
from bayes_psrl.models.beliefs import believe
from bayes_psrl.tally import Evidence
from models import plain_numpy
from tests.priors.cases import BUILT_IN, LEVEL, SIZE, SUPPORT, play, sized


class Hopeful(Normal):
    def sample(self, n, rng):
        return {"rewards": super().sample(n, rng)["rewards"] + 1}

    def mean(self):
        return {"rewards": super().mean()["rewards"] + 1}


class Forgetful(Dirichlet):
    def condition(self, experience):
        return super().condition(bp.Experience.empty(*SIZE))


MODELS = BUILT_IN | {
    "subclasses": Independent(Forgetful(), Hopeful()),
    "subclass in a mixture": Mixture([Hopeful(), Normal(1)]),
    "plain": plain_numpy.prior,
}


def ordinary(draws):
    return {k: unpack(x, *SIZE) if k == "transitions" else x.copy() for k, x in draws.items()}


def world_of(model, rng):
    parts = sized(model).sample(1, rng).keys()
    extra = [
        m for name, m in [("transitions", Dirichlet()), ("rewards", Normal())] if name not in parts
    ]
    return envs.FromPrior(Independent(model, *extra), *SIZE).sample(rng)


@pytest.mark.parametrize("name", MODELS)
def test_each_replicate_has_its_own_posterior(name):
    model, rng, n, rows = MODELS[name], np.random.default_rng(0), 1500, np.arange(3)
    evidence = Evidence(3, Layout(*SIZE))
    belief = believe(model, evidence, thrifty=True)
    belief.update(rows)
    worlds, seen = [world_of(model, rng) for _ in rows], [bp.Experience.empty(*SIZE)] * 3
    for _ in range(2):  # two rounds, in which the first replicate sees nothing
        news = type(evidence.pooled)(3, *SIZE)
        for row in rows[1:]:
            data = play(worlds[row], 3 * row**2, rng)
            news.tiles[row], news.moments[row] = pack(data.counts[None])[0], data.moments
            seen[row] += data
        evidence.fresh.add(news)
        evidence.pool(rows)
        belief.update(rows)
        evidence.forget(rows)

    drawn = ordinary(belief.draw(Members(rows.repeat(n), seeds_from(rng, 3 * n))))
    for row, data in enumerate(seen):
        posterior = model.condition(data)
        public = posterior.sample(n, rng)
        assert drawn.keys() == public.keys() & {"transitions", "rewards"}
        for part, values in drawn.items():
            both = (x.reshape(n, -1).round(4) for x in (values[row * n :][:n], public[part]))
            assert stats.ks_2samp(*both, method="asymp").pvalue.min() > LEVEL / 18
            if hasattr(posterior, "mean"):
                mean = ordinary(belief.mean(rows))[part][row]
                assert mean == pytest.approx(posterior.mean()[part], rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        (Independent(Dirichlet(SUPPORT), Normal()), r"forbids next state \d at \(state, action\)"),
        (Independent(Dirichlet(), Beta()), r"other than 0 or 1 at \(state, action\)"),
        (Independent(Mixture([Dirichlet(SUPPORT)]), Normal()), "every component"),
        (Dirichlet(), 'draws no "rewards"'),
    ],
)
def test_a_run_stops_at_data_that_the_prior_forbids(prior, words):
    with pytest.raises(ValueError, match=words):
        bp.run(
            envs.RandomMDP(*SIZE),
            learners.PSRL(prior),
            bp.Episodic(10, 5),
            n_agents=5,
            replicates=2,
        )
