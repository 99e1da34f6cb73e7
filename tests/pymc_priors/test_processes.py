"""Seeds, threads, pickles, memory and interrupts."""

import _thread
import gc
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import nutpie
import psutil
import pymc as pm
import pytest

from bayes_psrl.models.pymc import PyMC, nuts
from tests.pymc_priors.cases import CONJUGATE, DISGUISED, EMPTY, SQUARE, experience, lopsided


def python(code, stdin=b""):
    done = subprocess.run([sys.executable, "-c", code], input=stdin, capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    ("prior", "counts"),
    [(CONJUGATE, range(8)), (DISGUISED, range(12)), (SQUARE, [0, 1, 200, 300])],
    ids=["closed form", "NUTS", "SMC"],
)
def test_draws_depend_on_neither_threads_nor_order(prior, counts):
    def update(count):
        posterior = prior.condition(experience((0, 0, np.ones(count), 0)))
        return posterior.sample_with_diagnostics(20, np.random.default_rng(count))

    alone = [update(count) for count in counts]
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_equal(list(pool.map(update, counts[::-1]))[::-1], alone)


def test_conditioning_in_parts_equals_conditioning_at_once():
    first, second = experience((0, 0, [1.0, 2.0], 0)), experience((1, 1, 3.0, 2))
    partial = DISGUISED.condition(first)
    before = partial.sample(5, np.random.default_rng(0))
    np.testing.assert_equal(
        partial.condition(second).sample(5, np.random.default_rng(0)),
        DISGUISED.condition(first + second).sample(5, np.random.default_rng(0)),
    )
    np.testing.assert_equal(partial.sample(5, np.random.default_rng(0)), before)


def test_a_model_is_built_once_however_often_it_is_pickled(capsys):
    def build(n_states, n_actions):
        print("built")
        pm.Normal("rewards", shape=(n_states, n_actions))

    pickled = cloudpickle.dumps(PyMC(build))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: cloudpickle.loads(pickled).condition(EMPTY), range(6)))
    assert capsys.readouterr().out == "built\n"


def test_300_updates_compile_nothing_and_keep_memory_flat(monkeypatch):
    posterior, rng = SQUARE.condition(experience((0, 0, -1.0, 0))), np.random.default_rng(0)
    posterior.sample(1, rng)
    monkeypatch.delattr(nutpie, "compile_pymc_model")
    resident = []
    for _ in range(3):
        for _ in range(100):
            posterior = cloudpickle.loads(cloudpickle.dumps(posterior))
            posterior = posterior.condition(experience((0, 0, -1.0, 0)))
            posterior.sample(50, rng)
        gc.collect()
        resident.append(psutil.Process().memory_info().rss)
    assert resident[-1] - resident[0] < 5e6  # keeping each update's trace would take over 30 MB


def test_ctrl_c_stops_nuts(monkeypatch):
    posterior, rng = DISGUISED.condition(lopsided()), np.random.default_rng(0)
    posterior.sample(1, rng)
    monkeypatch.setattr(nuts, "LIGHT_EFFORT", (400_000, 5, 0.99))
    threading.Timer(0.3, _thread.interrupt_main).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        posterior.sample(1, rng)
    assert time.monotonic() - start < 5


def test_making_a_model_imports_no_sampler():
    loaded = python(
        "import sys; from bayes_psrl.models.pymc import PyMC; repr(PyMC(print));"
        "print(*{'pymc', 'pytensor', 'nutpie', 'arviz'} & set(sys.modules))"
    )
    assert not loaded.strip()


@pytest.mark.slow
def test_a_script_gives_the_same_draws_quietly_in_any_process(monkeypatch, tmp_path):
    script = """
import sys, cloudpickle, numpy as np, bayes_psrl as bp
from bayes_psrl.models.pymc import PyMC
def build(n_states, n_actions):
    import pymc as pm
    pm.Laplace("rewards", pm.Normal("level"), 1, shape=(n_states, n_actions))
prior = PyMC(build).condition(bp.Experience.empty(2, 2))
data = bp.Experience.from_arrays([0], [0], [1.0], [1], n_states=2, n_actions=2)
models = [prior, prior.condition(data)]
draws = [model.sample(5, np.random.default_rng(0)) for model in models]
sys.stdout.buffer.write(cloudpickle.dumps((models, draws)))
"""
    monkeypatch.setenv("PYTENSOR_FLAGS", f"base_compiledir={tmp_path}")
    for _ in ("compiled afresh", "from the cache"):
        for model, draws in zip(*cloudpickle.loads(python(script)), strict=True):
            np.testing.assert_equal(model.sample(5, np.random.default_rng(0)), draws)
