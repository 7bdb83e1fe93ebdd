"""What a plan is doing, on the standard error stream."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS = 15  # between lines, where nobody watches a terminal


class Progress:
    """A terminal gets a line for each step. A log gets the present step now and then."""

    def __init__(self, quiet: bool) -> None:
        self.quiet, self._on_terminal = quiet, sys.stderr.isatty()
        self._step, self._began = "starting", time.monotonic()

    def step(self, words: str) -> None:
        self._step = words
        if self._on_terminal and not self.quiet:
            self._print()

    @contextmanager
    def shown(self) -> Iterator[None]:
        """A log gets its lines while this is open."""
        finished = threading.Event()

        def repeat() -> None:
            while not finished.wait(_SECONDS):
                self._print()

        if not (self.quiet or self._on_terminal):
            threading.Thread(target=repeat, daemon=True).start()
        try:
            yield
        finally:
            finished.set()

    def _print(self) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self._began), 60)
        print(f"{minutes}:{seconds:02} {self._step}", file=sys.stderr, flush=True)
