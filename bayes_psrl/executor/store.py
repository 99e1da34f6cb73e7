"""Keeping finished replicates, and taking back only those of the very same configuration.

The manifest holds the firm traits of the world and of each learner, and a difference there is
refused outright. Each block also names its *variant*: a checksum of all traits and of the software.
Blocks of another variant are taken only if playing some of them again gives the same numbers.
"""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np

from . import fingerprint
from .job import Job
from .loop import Outcome
from .results import Results
from .shelf import Manifest, Shelf, Stored
from .threads import Key, Piece, play_all
from .traits import digest

_MOST_REPLAYED, _ONE_IN = 8, 16  # of the replicates of one job and variant


class Store:
    """A shelf, as one run uses it."""

    def __init__(self, shelf: Shelf, jobs: dict[Key, Job]) -> None:
        self.shelf, self.jobs = shelf, jobs
        job = next(iter(jobs.values()))
        world = fingerprint.of_world(job.env)
        setting = {"type": type(job.setting).__name__} | dataclasses.asdict(job.setting)
        seed = {"value": job.seed}
        self.shared: Manifest = {"seed": seed, "setting": setting, "world": world.firm}
        common = self.shared, world.variant, fingerprint.software()
        by_name = {name: job for (name, _), job in jobs.items()}
        self.learners = {name: fingerprint.of_learner(job) for name, job in by_name.items()}
        self.variants = {name: digest(common, own.variant) for name, own in self.learners.items()}
        self.entered: set[str] = set()
        self._joined(shelf.manifest(), self.learners)

    def _joined(self, manifest: Manifest | None, names: Iterable[str]) -> Manifest:
        """The manifest with these learners in it; an error if it is of another configuration."""
        manifest = manifest or self.shared | {"learners": {}}
        learners = {name: self.learners[name].firm for name in names}
        for what, ours in self.shared.items():
            self._compare(what, manifest[what], ours, "use another store")
        for name in learners.keys() & manifest["learners"].keys():
            advice = "give this learner a new name, or use another store"
            self._compare(f"learner {name!r}", manifest["learners"][name], learners[name], advice)
        return manifest | {"learners": learners | manifest["learners"]}

    def _compare(self, what: str, stored: Manifest, ours: Manifest, advice: str) -> None:
        for place, value in ours.items():
            if stored.get(place, value) != value:
                raise ValueError(
                    f"the store {self.shelf.folder} was made with a different {what} "
                    f"({place}: {stored[place]} there, {value} here): {advice}"
                )

    def restore(self, results: Results, threads: int) -> list[Piece]:
        """Put what is stored into ``results``, and return what is still to be played."""
        missing = []
        for key, blocks in self.shelf.blocks(list(self.jobs)).items():
            for variant in {block.variant for block in blocks} - {self.variants[key[0]]}:
                self._replay(key, [block for block in blocks if block.variant == variant], threads)
            gaps = self._fill(results, key, blocks)
            missing += [Piece(key, self.jobs[key], gap) for gap in gaps if gap]
        if missing:
            self.shelf.check_writable()
        return missing

    def _fill(self, results: Results, key: Key, blocks: list[Stored]) -> Iterator[range]:
        """Put each block in its place, and yield the ranges between them."""
        reached = 0
        for block in blocks:
            start, stop = block.replicates.start, min(block.replicates.stop, results.replicates)
            if stop > max(start, reached) and (outcome := block.read()):
                results.put(key, range(start, stop), _rows(outcome, 0, stop - start))
                yield range(reached, start)
                reached = stop
        yield range(reached, results.replicates)

    def _replay(self, key: Key, blocks: list[Stored], threads: int) -> None:
        left = min(_MOST_REPLAYED, -(-sum(len(block.replicates) for block in blocks) // _ONE_IN))
        for block in blocks:
            if not left or not (stored := block.read()):
                continue
            piece, first = Piece(key, self.jobs[key], block.replicates[:left]), block.replicates[0]
            left -= len(piece.replicates)
            for (_, _, played), now in play_all(piece.blocks(threads), threads, int):
                then = _rows(stored, played.start - first, played.stop - first)
                if not all(np.array_equal(x, now.get(k, ()), True) for k, x in then.items()):
                    raise ValueError(
                        f"the store {self.shelf.folder} was made with a different configuration: "
                        f"the learner {key[0]!r} no longer gives the stored numbers. A value that "
                        "it or the world reads has changed, or a library's version: restore that, "
                        "or use another store"
                    )

    def keep(self, piece: Piece, outcome: Outcome) -> None:
        name = piece.key[0]
        if name not in self.entered:  # only now, so a learner that fails at once can be mended
            self.shelf.amend(lambda manifest: self._joined(manifest, [name]))
            self.entered.add(name)
        self.shelf.write(piece.key, piece.replicates, self.variants[name], outcome)


def _rows(outcome: Outcome, start: int, stop: int) -> Outcome:
    """Some replicates of an outcome, without the diagnostics that none of them reported."""
    rows = {name: value[start:stop] for name, value in outcome.items()}
    return {
        k: x for k, x in rows.items() if not (k.startswith("diagnostic_") and np.isnan(x).all())
    }
