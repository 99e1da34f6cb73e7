"""What the user sees while a run works, and how its threads learn that it was stopped."""

import sys
import threading
import time
from concurrent.futures import CancelledError
from typing import Any

from numba.core import event

_QUIET_SECONDS = 2.0


class Progress(event.Listener):
    """A bar that appears once work has gone on for a while, and a notice when kernels compile."""

    def __init__(self, total: int, visible: bool) -> None:
        self.total, self.done, self.visible = total, 0, visible
        self.shown_at = time.monotonic() + _QUIET_SECONDS
        self.bar: Any = None
        self.stopped, self.compiling, self.lock = False, False, threading.Lock()

    def tick(self, steps: int) -> None:
        """Count agent-steps; in a thread that outlives the run, end its work."""
        if self.stopped:
            raise CancelledError
        if steps and self.visible:
            with self.lock:
                self.done += steps
                if self.bar is not None:
                    self.bar.update(steps)
                elif time.monotonic() > self.shown_at and self.done < self.total:
                    from tqdm import tqdm

                    self.bar = tqdm(
                        total=self.total, initial=self.done, unit=" steps", unit_scale=True,
                        leave=False, mininterval=1,
                    )  # fmt: skip

    def on_start(self, compile_event: event.Event) -> None:
        kernel = compile_event.data["dispatcher"]
        ours = kernel.__module__.startswith(__name__.partition(".")[0])
        if ours and self.visible and not self.compiling:
            self.compiling = True
            outlook = (
                "later runs will reuse them"
                if kernel.stats.cache_path
                else "set NUMBA_CACHE_DIR to a writable folder to keep them"
            )
            print(f"bayes_psrl: compiling kernels; {outlook}", file=sys.stderr)

    def on_end(self, compile_event: event.Event) -> None:
        self.shown_at = time.monotonic() + _QUIET_SECONDS

    def __enter__(self) -> "Progress":
        event.register("numba:compile", self)
        return self

    def __exit__(self, *_: object) -> None:
        event.unregister("numba:compile", self)
        self.stopped = True
        if self.bar is not None:
            self.bar.close()
