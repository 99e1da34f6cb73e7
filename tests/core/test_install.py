import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bayes_psrl

JOB = """
import bayes_psrl as bp
data = bp.Experience.from_arrays([0, 0], [0, 0], [1, 4], [0, 0], n_states=1, n_actions=1)
print(bp.__file__, data.reward_mean.item())
"""


@pytest.mark.parametrize("has_home", [True, False])
def test_kernels_run_where_the_install_cannot_be_written(tmp_path, has_home):
    """A file in the place of each cache folder stops even root from writing there."""
    copy, home = tmp_path / "bayes_psrl", tmp_path / "home"
    source = Path(bayes_psrl.__file__).parent
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for package in list(copy.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    (home.mkdir if has_home else home.touch)()
    environment = {name: x for name, x in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    command = [sys.executable, "-c", JOB]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed.strip() == f"{copy / '__init__.py'} 2.5"
    assert any(tmp_path.rglob("*.nbi")) == has_home


@pytest.mark.parametrize(
    ("setup", "notices"),
    [("", 0), ("sys.ps1 = ''", 1), ("Progress(1, True).__enter__()", 1),
     ("sys.ps1 = ''; Progress(1, False).__enter__()", 0)],
)  # fmt: skip
def test_compilation_is_announced_once_to_those_who_watch(tmp_path, setup, notices):
    script = (
        f"import sys; from bayes_psrl.executor.progress import Progress; {setup}{JOB}data + data"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert (done.returncode, done.stderr.count(b"compiling kernels")) == (0, notices)
