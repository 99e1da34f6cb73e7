"""The three commands, as a user types them."""

import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

import bayes_psrl as bp
from bayes_psrl import envs, learners, models
from bayes_psrl.cli import main, specs

SMALL = "--horizon 4 --episodes 3 --replicates 5 --threads 1"
RIVER = f"run --world river_swim {SMALL}"
OWN = """
import numpy as np
import bayes_psrl as bp

class Wrapped:
    def __init__(self, inner=bp.models.Independent(bp.models.Dirichlet(2), bp.models.Normal())):
        self.inner = inner
    def condition(self, experience):
        return type(self)(self.inner.condition(experience))
    def sample(self, n, rng):
        return self.inner.sample(n, rng)

class Broken(Wrapped):
    def sample(self, n, rng):
        return 1 / 0

prior = bp.models.Independent(bp.models.Dirichlet(2), bp.models.Normal())
world = bp.envs.river_swim(4)

def build():
    return world

def draw(rng):
    return bp.MDP(world.transitions, rng.random((4, 2)))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    Path("own.py").write_text(OWN)


def typed(line):
    return CliRunner().invoke(main, shlex.split(line))


def succeeds(line):
    result = typed(line)
    assert result.exit_code == 0, result.output
    return result


def small(env, team, **options):
    return bp.run(env, team, bp.Episodic(4, 3), replicates=5, threads=1, **options)


def test_run_saves_and_prints_what_bp_run_gives():
    printed = succeeds(
        "run --world random:4,2,reward_sd=0.5 --learner shared=psrl:draws=shared --learner "
        f"UCB:reward_range=(-3,3) --agents 1,3 --seed 7 {SMALL} --out new/a.nc"
    ).stdout
    team = {
        "shared": learners.PSRL(draws="shared"),
        "UCB:reward_range=(-3,3)": learners.UCB(reward_range=(-3, 3)),
    }
    expected = small(envs.RandomMDP(4, 2, 0.5), team, n_agents=[1, 3], seed=7)
    xr.testing.assert_identical(bp.load("new/a.nc"), expected)
    assert all(f"{mean:.5g}" in printed for mean in bp.summary(expected)["mean"])


@pytest.mark.parametrize("name", ["world", "build"])
def test_a_world_and_a_prior_from_a_file(name):
    succeeds(f"run --world own.py:{name} --prior own.py:prior {SMALL}")
    learner = learners.PSRL(models.Independent(models.Dirichlet(2), models.Normal()))
    xr.testing.assert_equal(bp.load("results.nc"), small(envs.river_swim(4), {"psrl": learner}))


def test_a_function_of_a_generator_gives_each_replicate_its_world():
    succeeds("run --world own.py:draw --steps 20 --replicates 5")
    assert len(set(bp.load("results.nc").optimum.values.flat)) == 5


def test_every_named_world_and_learner_can_be_made():
    arguments = {"random": ":3,2", "gymnasium": ":FrozenLake-v1,is_slippery=false"}
    worlds = {name: specs.world(name + arguments.get(name, "")) for name in specs.WORLDS}
    assert worlds["gymnasium"].transitions.max(axis=-1).min() == 1
    made = {type(learner).__name__ for learner in specs.team(list(specs.LEARNERS), None).values()}
    assert made == set(learners.__all__) - {"Learner", "Task"}


def test_a_store_extends_and_refuses():
    succeeds(f"{RIVER} --store kept --prior own.py:Wrapped")
    succeeds(f"{RIVER} --store kept --prior own.py:Wrapped --agents 1,2")
    assert "different learner 'psrl'" in typed(f"{RIVER} --store kept").stderr


def test_earlier_results_are_moved_aside_unless_they_are_the_same():
    succeeds(RIVER)
    first = bp.load("results.nc")
    assert "earlier" not in succeeds(RIVER).output
    assert "earlier-1" in succeeds(f"{RIVER} --seed 1").stderr
    assert "earlier-2" in succeeds(f"{RIVER} --seed 2").stderr
    xr.testing.assert_identical(bp.load("earlier-1/results.nc"), first)
    assert bp.load("results.nc").seed == "2"


ERRORS = {
    "run": "Missing option '--world'",
    "walk": "No such command",
    "--walk": "No such option",
    "run --world river_swim": "--horizon and --episodes, or --steps",
    f"{RIVER} --steps 5": "--horizon and --episodes, or --steps",
    f"run --world lake {SMALL}": "unknown world 'lake': choose random, river_swim",
    f"run --world random {SMALL}": "it takes n_states, n_actions",
    f"run --world random:9000,900 {SMALL}": "GB of memory",
    f"{RIVER} --learner psrl:draws=some": "draws must be",
    f"{RIVER} --learner ucb --learner ucb": "given twice",
    f"{RIVER} --learner ucb --prior own.py:prior": "--prior is for",
    f"{RIVER} --agents 0": "n_agents must be at least 1",
    f"{RIVER} --agents many": "whole numbers",
    f"{RIVER} --seed -1": "--seed",
    f"{RIVER} --prior own.py": "expected file.py:name",
    f"{RIVER} --prior gone.py:prior": "no file gone.py",
    f"{RIVER} --prior own.py:posterior": "does not define posterior; it defines Wrapped",
    f"{RIVER} --prior own.py:world": "needs the method condition",
    f"{RIVER} --prior own.py:Broken": "own.py, line 15: ZeroDivisionError",
    f"{RIVER} --prior own.py:Broken --out own.py/a.nc": "cannot write to own.py",
    f"{RIVER} --prior own.py:Broken --out ..": "is not a file",
    f"{RIVER} --prior own.py:Broken --out .": "is not a file",
    f"{RIVER} --store .": "is not a store",
    "reproduce --out own.py": "cannot write to own.py: it is not a folder",
    "reproduce --replicates 0": "--replicates",
    "report gone.nc": "gone.nc: No such file",
    "report own.py": "not a netCDF-4 file",
}


@pytest.mark.parametrize("line", ERRORS)
def test_an_error_is_one_line(line):
    result = typed(line)
    assert result.exit_code in (1, 2) and not result.stdout
    (message,) = [text for text in result.stderr.splitlines() if "compiling" not in text]
    assert message.startswith("Error: ") and ERRORS[line] in message
    assert not Path("results.nc").exists() and Path("own.py").read_text() == OWN


def test_the_traceback_can_be_had():
    assert type(typed(f"--traceback {RIVER} --prior own.py:Broken").exception) is ZeroDivisionError


def test_report_prints_the_summary_and_writes_a_folder():
    name = "<b>$x_1$ & 50%"
    succeeds(f"{RIVER} --learner '{name}=psrl'")
    assert name in succeeds("report results.nc --step 8").stdout
    expected = bp.summary(bp.load("results.nc"), step=8)["mean"].item()
    assert pd.read_csv("results-report/summary.csv")["mean"].item() == pytest.approx(expected)
    assert {"summary.tex", "regret_n1.png"} <= {p.name for p in Path("results-report").iterdir()}


def test_reproduce_runs_the_six_settings():
    printed = succeeds("reproduce --replicates 2 --seed 3 --threads 1").stdout
    table = pd.read_csv("results/summary.csv")
    assert len(table) == 6 * 2 * 7 and len(list(Path("results").glob("*.nc"))) == 6
    assert all(f"{mean:.1f} (" in printed for mean in table["mean"])
    world, options = envs.RandomMDP(20, 10), {"n_agents": 10, "replicates": 2, "seed": 3}
    expected = bp.run(world, learners.PSRL(), bp.Episodic(horizon=10, episodes=20), **options)
    saved = bp.load("results/S20_A10_K20_H10.nc").sel(learner=["PSRL"], n_agents=[10])
    xr.testing.assert_equal(saved, expected)
    for figure in ("regret_vs_agents", "psrl_vs_ucb"):
        assert Path(f"results/{figure}.png").read_bytes().startswith(b"\x89PNG")


def test_ctrl_c_does_not_wait_for_a_prior():
    Path("stuck.py").write_text(
        "import pathlib, time\nfrom own import Wrapped\nclass Stuck(Wrapped):\n"
        " def sample(self, n, rng):\n  pathlib.Path('started').touch()\n  time.sleep(100)"
    )
    line = f"{RIVER} --prior stuck.py:Stuck --agents 1,2 --threads 2"
    process = subprocess.Popen(
        [sys.executable, "-m", "bayes_psrl", *line.split()], stderr=subprocess.PIPE, text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip
    try:
        while not Path("started").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=5)[1].endswith("Interrupted.\n")
        assert process.returncode == 130
    finally:
        process.kill()


@pytest.mark.slow
def test_a_prior_and_its_neighbour_reach_a_scheduler():
    distributed = pytest.importorskip("distributed")
    Path("code").mkdir()
    Path("code/neighbour.py").write_text(OWN)
    Path("code/outer.py").write_text("from neighbour import Wrapped")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:  # fmt: skip
        line = f"{RIVER} --prior code/outer.py:Wrapped"
        succeeds(f"{line} --scheduler {cluster.scheduler_address} --out remote.nc")
        assert cluster.scheduler.n_tasks
    succeeds(line)
    xr.testing.assert_identical(bp.load("remote.nc"), bp.load("results.nc"))
