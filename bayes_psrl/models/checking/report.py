"""What ``check_model`` found."""

import dataclasses
from typing import Literal, NamedTuple


class Failed(Exception):
    """A check found a fault."""


class Skipped(Exception):
    """A check does not apply, or cannot be made."""


class Outcome(NamedTuple):
    """How one check ended, and why."""

    status: Literal["passed", "skipped", "failed"]
    detail: str


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
    """The outcome of each check, by name. It prints as a table."""

    title: str
    outcomes: dict[str, Outcome]

    def _with(self, status: str) -> dict[str, str]:
        return {name: o.detail for name, o in self.outcomes.items() if o.status == status}

    @property
    def passed(self) -> dict[str, str]:
        """The checks that passed."""
        return self._with("passed")

    @property
    def skipped(self) -> dict[str, str]:
        """The checks that were not made, each with its reason."""
        return self._with("skipped")

    @property
    def failed(self) -> dict[str, str]:
        """The checks that failed, each with what was wrong."""
        return self._with("failed")

    def __repr__(self) -> str:
        lines = [f"{self.title}: {len(self.passed)} checks passed, {len(self.skipped)} skipped"]
        lines[0] += f", {len(self.failed)} failed" if self.failed else ""
        for name, (status, detail) in self.outcomes.items():
            mark = status.upper() if status == "failed" else status
            lines.append(f"  {mark:8}{name}" + (f": {detail}" if detail else ""))
        return "\n".join(lines)


class ModelCheckError(ValueError):
    """A model failed ``check_model``. The message is the ``report``."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
