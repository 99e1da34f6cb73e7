"""What the user sees while a run works, and how its threads learn that it was stopped."""

import threading
import time
from concurrent.futures import CancelledError
from typing import Any

from numba.core import event

from .._compiled.notice import NOTICE

_QUIET_SECONDS = 2.0


class Progress(event.Listener):
    """A bar that appears once work has gone on for a while, not counting compilation."""

    def __init__(self, total: int, visible: bool) -> None:
        self.total, self.done, self.visible = total, 0, visible
        self.shown_at = time.monotonic() + _QUIET_SECONDS
        self.bar: Any = None
        self.stopped, self.lock = False, threading.Lock()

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
        pass

    def on_end(self, compile_event: event.Event) -> None:
        self.shown_at = time.monotonic() + _QUIET_SECONDS

    def __enter__(self) -> "Progress":
        event.register("numba:compile", self)
        NOTICE.wanted = self.visible
        return self

    def __exit__(self, *_: object) -> None:
        event.unregister("numba:compile", self)
        self.stopped, NOTICE.wanted = True, None
        if self.bar is not None:
            self.bar.close()
