"""The tables of `bp.report` compile, and fit the text width of LaTeX's article class."""

import shutil
import subprocess

import pytest

import bayes_psrl as bp
from bayes_psrl import envs, learners


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_tables_compile_and_fit_the_page(tmp_path):
    team = {"<b>$x_1$ & 50%": learners.PSRL(), "Seed sampling": learners.SeedSampling()}
    results = bp.run(
        envs.RandomMDP(5, 5), team, bp.Episodic(75, 30), n_agents=[1, 10, 100], replicates=20
    )
    tables = [path.name for path in bp.report(results, tmp_path) if path.suffix == ".tex"]
    assert len(tables) == 4
    body = "".join(rf"\noindent\input{{{name}}}\par" for name in tables)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout
