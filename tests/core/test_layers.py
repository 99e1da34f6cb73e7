"""Imports run one way, as docs/architecture.md lays out."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import bayes_psrl

PACKAGE = Path(bayes_psrl.__file__).parent
MAY_IMPORT = {
    "_compiled": set(),
    "planning": {"_compiled"},
    "models": {"_compiled"},
    "envs": {"_compiled", "models"},
    "learners": {"_compiled", "planning", "models"},
    "executor": {"_compiled", "planning", "models", "envs", "learners"},
    "analysis": set(),
}


def imported_layers(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            name = resolve_name("." * node.level + (node.module or ""), package)
            if name.startswith("bayes_psrl."):
                yield name.split(".")[1]


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_beneath_it(layer):
    used = {name for path in (PACKAGE / layer).rglob("*.py") for name in imported_layers(path)}
    assert {name for name in used if (PACKAGE / name).is_dir()} <= MAY_IMPORT[layer] | {layer}
