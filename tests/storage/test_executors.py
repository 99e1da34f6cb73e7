"""Any executor gives the numbers of one thread."""

import multiprocessing
import os
import signal
import threading
import traceback
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import pytest
import xarray as xr

import bayes_psrl as bp
from bayes_psrl import _version, models
from bayes_psrl.executor import tasks
from bayes_psrl.learners import PSRL
from tests.storage.cases import BUILT_IN, Plain, assert_same_numbers, run, stored_replicates

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


def notebook_prior(hook=lambda n: None):
    """A class that no worker can import."""

    class Prior:
        def __init__(self, inner):
            self.inner = inner

        def condition(self, experience):
            return Prior(self.inner.condition(experience))

        def sample(self, n, rng):
            hook(n)
            return self.inner.sample(n, rng)

    return PSRL(Prior(PSRL().prior))


def forked():
    return ProcessPoolExecutor(2, multiprocessing.get_context("fork"))


class Inline(Executor):
    def __init__(self):
        self.tasks = 0

    def submit(self, function, *arguments):
        self.tasks += 1
        (future := Future()).set_result(function(*arguments))
        return future


@pytest.mark.parametrize("make", [ThreadPoolExecutor, forked, Inline])
def test_pools_give_the_same_results_and_stay_open(make, tmp_path):
    team = BUILT_IN | {"own": notebook_prior()}
    alone = run(team)
    with make() as pool:
        xr.testing.assert_identical(run(team, executor=pool, threads=2), alone)
        xr.testing.assert_identical(run(team, executor=pool, store=tmp_path), alone)
    assert stored_replicates(tmp_path) == 6 * 12


def test_quick_blocks_share_tasks():
    pool = Inline()
    run(PSRL(Plain()), setting=bp.Episodic(1, 1), n_agents=1, replicates=2000, executor=pool)
    assert pool.tasks < 40


def test_tasks_in_flight_are_bounded():
    futures, waiting = [], []

    class Watched(ThreadPoolExecutor):
        def submit(self, *arguments):
            futures.append(super().submit(*arguments))
            waiting.append(sum(not future.done() for future in futures))
            return futures[-1]

    with Watched(2) as pool:
        run(n_agents=range(1, 21), executor=pool)
    assert len(futures) >= 40 and max(waiting) <= 4


def test_an_error_in_a_worker_comes_with_its_traceback(tmp_path):
    team = {"psrl": PSRL(), "own": notebook_prior(lambda n: {}["no such key"])}
    with forked() as pool, pytest.raises(KeyError, match="no such key") as error:
        run(team, executor=pool, store=tmp_path)
    assert "in sample" in "".join(traceback.format_exception(error.value))
    assert stored_replicates(tmp_path) >= 12


def test_what_cannot_travel_is_named_but_runs_in_threads():
    lock = threading.Lock()
    team = {"locked": notebook_prior(lambda n: lock.locked())}
    with pytest.raises(TypeError, match="'locked' cannot be sent"):
        run(team, executor=Inline())
    with ThreadPoolExecutor(1) as pool:
        assert_same_numbers(run(team, executor=pool), run(team))


@pytest.mark.parametrize("executor", ["dask", 4, ThreadPoolExecutor])
def test_what_is_no_executor_is_refused(executor):
    with pytest.raises(TypeError, match=r"concurrent\.futures executor"):
        run(executor=executor)


def test_a_worker_of_another_release_refuses():
    with pytest.raises(RuntimeError, match="same release"):
        tasks.play_replicates(_version.__version__ + "1", b"", range(1), 1, b"")


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )  # fmt: skip
    with cluster, distributed.Client(cluster) as client:
        yield client


def test_dask_survives_a_killed_worker(client, tmp_path):
    armed = tmp_path / "armed"

    def die_once(n, parent=os.getpid()):  # noqa: B008
        if n == 3 and os.getpid() != parent and armed.exists():
            armed.unlink()
            os.kill(os.getpid(), signal.SIGKILL)

    team = BUILT_IN | {"own": notebook_prior(die_once)}
    armed.touch()
    results = run(team, executor=client.get_executor(), store=tmp_path / "store")
    assert not armed.exists()
    xr.testing.assert_identical(results, run(team))


def test_dask_shows_a_priors_traceback_and_carries_on(client):
    with pytest.raises(KeyError, match="no such key") as error:
        run(notebook_prior(lambda n: {}["no such key"]), executor=client.get_executor())
    assert "in sample" in "".join(traceback.format_exception(error.value))
    with pytest.raises(TypeError, match=r"client\.get_executor\(\)"):
        run(executor=client)
    xr.testing.assert_identical(run(executor=client.get_executor()), run())


@pytest.mark.slow
def test_a_pymc_prior_from_a_notebook_reaches_dask(client):
    import pymc as pm

    def build(n_states, n_actions):
        pm.Laplace("rewards", 0, 1, shape=(n_states, n_actions))

    learner = PSRL(models.Independent(models.Dirichlet(1), models.PyMC(build)))
    options = {"n_agents": 2, "replicates": 3, "setting": bp.Episodic(3, 3)}
    remote = run(learner, executor=client.get_executor(), **options)
    assert remote.diagnostic_max_rhat.notnull().all()
    xr.testing.assert_identical(remote, run(learner, **options))
