"""Every ```python block of the README and the docs runs, in order, with one namespace a page."""

import re
import sys
import types
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import bayes_psrl as bp
from docs import make_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {page: re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text()) for page in PAGES}


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLES[page]], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    for block in EXAMPLES[page]:
        exec(compile(block, page.name, "exec"), vars(module))
    plt.close("all")


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)]*\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_reference_is_made_from_todays_docstrings():
    assert (ROOT / "docs/reference.md").read_text() == make_reference.reference(), "make reference"


def test_every_public_name_has_a_docstring():
    bare = [name for name, _, text in make_reference.entries(bp, "bp") if not text]
    assert not bare
