"""Exact rank tests that one draw is exchangeable with several others.

A trial ranks its first draw within its group, cell by cell and by a few summaries. Ties are
broken at random and the rank is spread over its interval, which makes it an exactly standard
normal score, whatever the law. Over trials, a sum of scores is then normal and a sum of squares
chi-squared. Bonferroni's bound joins the tests.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._types import Draws, Floats
from .report import Failed

GROUP = 16  # the draw on trial and its rivals
LEVEL = 1.5e-4  # the false-alarm rate of one check; six checks use ranks


def comparable(values: Any) -> Floats:
    """[draws, cells], finite, and rounded so that what differs only by rounding is tied."""
    flat = np.nan_to_num(np.reshape(values, (len(values), -1)).astype(float), False, 0, 1e99, -1e99)
    mantissa, exponent = np.frexp(np.rint(flat.clip(-1e99, 1e99) * 2.0**50))
    return np.ldexp(np.rint(mantissa * 2.0**40), exponent - 90)


def standardised(cells: Floats) -> Floats:
    """Each cell with mean 0 and variance 1 over the draws, or 0 where it is constant."""
    centred = cells - cells.mean(0)
    return centred / (np.sqrt((centred**2).mean(0)) + 1e-300)


class Ranks:
    """The scores of many trials, by the words for what was ranked."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.sums: dict[str, Floats] = {}  # [(trials, scores, squared scores), cells...]

    def add(self, what: str, values: Floats) -> None:
        """Rank ``values[0]`` among ``values``."""
        from scipy.special import ndtri

        below, tied = (values < values[0]).sum(0), (values == values[0]).sum(0)
        quantile = (below + tied * self.rng.random(np.shape(below))) / len(values)
        score = ndtri(np.clip(quantile, 1e-16, 1 - 1e-16))
        self.sums[what] = self.sums.get(what, 0) + np.array([np.ones_like(score), score, score**2])

    def add_group(self, what: str, values: Any) -> Floats:
        """Rank each cell, their level and their spread. Returns the standardised cells."""
        cells = comparable(values)
        z = standardised(cells)
        self.add(what, cells.reshape(np.shape(values)))
        if cells.shape[1] > 1:
            self.add(f"the overall level of {what}", comparable(z.sum(1))[:, 0])
        self.add(f"the distance of {what} from the centre", comparable((z**2).sum(1))[:, 0])
        return z

    def _tests(self) -> Iterator[tuple[float, str]]:
        from scipy.special import chdtr, chdtrc, ndtr

        for what, (n, total, squares) in self.sums.items():
            shift = 2 * ndtr(-np.abs(total) / np.sqrt(n))
            spread = 2 * np.minimum(chdtr(n, squares), chdtrc(n, squares))
            for p, high, words in (
                (shift, total > 0, ("too low", "too high")),
                (spread, squares > n, ("too seldom extreme", "too often extreme")),
            ):
                cell = np.unravel_index(np.argmin(p), np.shape(p))
                at = f" at {list(map(int, cell))}" if cell else ""
                yield p[cell] * np.size(p), f"{what}{at} ranks {words[int(high[cell])]}"

    def judge(self, finding: str) -> None:
        """Fail with ``finding`` and the strongest evidence, if any test is significant."""
        tests = sorted(self._tests())
        found = [(p * len(tests), words) for p, words in tests if p * len(tests) < LEVEL]
        if found:
            evidence = "; ".join(f"{words} (p < {max(2 * p, 1e-99):.0e})" for p, words in found[:2])
            raise Failed(f"{finding}: {evidence}")


def compare_laws(draws: Draws, reference: Draws, rng: np.random.Generator, finding: str) -> None:
    """Fail unless the first ``draws`` and the many of ``reference`` could share one law."""
    ranks = Ranks(rng)
    for name in sorted(draws.keys() & reference.keys()):
        rivals = np.split(rng.permutation(reference[name]), len(reference[name]) // GROUP)
        for draw, group in zip(draws[name], rivals, strict=False):
            ranks.add_group(f'"{name}"', np.concatenate([[draw], group]))
    ranks.judge(finding)
