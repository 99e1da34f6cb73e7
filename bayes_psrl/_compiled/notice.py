"""One line, once in a process, that explains the wait while kernels compile."""

import sys

from numba.core import event


class _Notice(event.Listener):
    """A run says whether it is ``wanted``. Outside one it is, at a prompt or in a terminal."""

    wanted: bool | None = None
    given = False

    def on_start(self, compile_event: event.Event) -> None:
        kernel = compile_event.data["dispatcher"]
        if self.given or not str(kernel.__module__).startswith(__name__.partition(".")[0]):
            return
        watched = hasattr(sys, "ps1") or (sys.stderr and sys.stderr.isatty())
        if watched if self.wanted is None else self.wanted:
            self.given = True
            outlook = (
                "later runs will reuse them"
                if kernel.stats.cache_path
                else "set NUMBA_CACHE_DIR to a writable folder to keep them"
            )
            print(f"bayes_psrl: compiling kernels; {outlook}", file=sys.stderr)

    def on_end(self, compile_event: event.Event) -> None:
        pass


NOTICE = _Notice()
event.register("numba:compile", NOTICE)
