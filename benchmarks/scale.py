"""Peak memory and CPU time of large runs, each at a quarter of its size and in full.

Run ``python benchmarks/scale.py``. Every case has a process of its own and one thread. Time is
linear where the ratio is about 4 or less.
"""

import resource
import subprocess
import sys
import time

import bayes_psrl as bp
from bayes_psrl import envs, learners


def taxi():
    import gymnasium

    return envs.from_gymnasium(gymnasium.make("Taxi-v4"))


# name: (the world, the full size, a function of the size to (setting, n_agents, replicates))
CASES = {
    "100,000 agents, S=20 A=10 H=75, 5 episodes": (
        lambda: envs.RandomMDP(20, 10), 100_000, lambda x: (bp.Episodic(75, 5), x, 1),
    ),
    "100,000 replicates, S=A=5 H=10, 20 episodes": (
        lambda: envs.RandomMDP(5, 5), 100_000, lambda x: (bp.Episodic(10, 20), 1, x),
    ),
    "1,000,000 continuing steps, S=10 A=5, 10 agents": (
        lambda: envs.RandomMDP(10, 5), 10**6, lambda x: (bp.Continuing(x), 10, 1),
    ),
    "40,000 episodes, S=A=5 H=10, 10 agents": (
        lambda: envs.RandomMDP(5, 5), 40_000, lambda x: (bp.Episodic(10, x), 10, 1),
    ),
    "4 episodes of Taxi, H=50, 100 agents": (taxi, 4, lambda x: (bp.Episodic(50, x), 100, 1)),
}  # fmt: skip


def measure(name):
    make, full, sized = CASES[name]
    world, seconds = make(), []
    for size in (max(1, full // 40), full // 4, full):  # the first loads the kernels
        setting, n_agents, replicates = sized(size)
        started = time.process_time()
        bp.run(
            world, learners.PSRL(), setting, n_agents=n_agents, replicates=replicates, threads=1,
            progress=False,
        )  # fmt: skip
        seconds.append(time.process_time() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    _, quarter, whole = seconds
    print(f"| {name} | {megabytes:.0f} MB | {whole:.2f} s | {whole / quarter:.1f} |")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        print("| Run | Peak memory | CPU time | Ratio to a quarter |\n| --- | --- | --- | --- |")
        for name in CASES:
            sys.stdout.flush()
            subprocess.run([sys.executable, __file__, name], check=True)
