"""Write docs/reference.md from the docstrings: ``make reference``."""

import functools
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import bayes_psrl

_HEAD = "# API reference\n\nMade from the docstrings by `make reference`.\n"


def _call(function: Any) -> str:
    """The parameters and their defaults, without annotations."""
    if not callable(function) or getattr(function, "_is_protocol", False):
        return ""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def entries(module: ModuleType, prefix: str) -> Iterator[tuple[str, str, str]]:
    """(name, parameters, docstring) of all that a module exports, its submodules last."""
    names = getattr(module, "__all__", None) or [
        name for name, x in vars(module).items() if getattr(x, "__module__", "") == module.__name__
    ]
    members = {name: getattr(module, name) for name in names if not name.startswith("_")}
    yield prefix, "", inspect.getdoc(module) or ""
    for name, member in sorted(members.items(), key=lambda item: inspect.ismodule(item[1])):
        if inspect.ismodule(member):
            yield from entries(member, f"{prefix}.{name}")
            continue
        yield f"{prefix}.{name}", _call(member), inspect.getdoc(member) or ""
        for key, part in inspect.getmembers(member) if inspect.isclass(member) else ():
            is_property = isinstance(part, property | functools.cached_property)
            if key[0] != "_" and (
                is_property or inspect.isfunction(part) or inspect.ismethod(part)
            ):
                yield f"{prefix}.{name}.{key}", _call(part), inspect.getdoc(part) or ""


def reference() -> str:
    sections = [_HEAD]
    for name, call, text in entries(bayes_psrl, "bp"):
        owner, _, last = name.rpartition(".")
        if owner.rpartition(".")[2][:1].isupper():
            sections[-1] += f"\n- `.{last}{call}`: {' '.join(text.split())}"
        else:
            sections.append(
                f"## {name}\n\n```text\n{f'{last}{call}' if call else name}\n\n{text}\n```\n"
            )
    return "\n\n".join(section.strip() for section in sections) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference())
