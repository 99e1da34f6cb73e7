import pytest

from bayes_psrl.executor import threads


@pytest.fixture
def played(monkeypatch):
    """(n_agents, replicate) for each replicate that this process plays."""
    seen, play = [], threads.play

    def recording(job, replicates, *others):
        seen.extend((job.n_agents, i) for i in replicates)
        return play(job, replicates, *others)

    monkeypatch.setattr(threads, "play", recording)
    return seen
