"""A progress bar on standard error, which appears only once a fit has proved long."""

import threading
from typing import Any

_DELAY = 1.0  # seconds


class ProgressBar:
    """Counts leaves. Rounds are lazy, so the total grows as they arrive."""

    def __init__(self, *, enabled: bool) -> None:
        self.enabled = enabled
        self._total = 0

    def __enter__(self) -> None:
        if self.enabled:
            from rich import console, progress

            columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
            stderr = console.Console(stderr=True)
            self._bar = progress.Progress(
                "Fitting models",
                *columns,
                console=stderr,
                transient=stderr.is_terminal,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task("", total=None)
            self._timer = threading.Timer(_DELAY, self._bar.start)
            self._timer.start()

    def __exit__(self, *details: Any) -> None:
        if self.enabled:
            self._timer.cancel()
            self._timer.join()
            if self._bar.live.is_started:
                self._bar.stop()

    def expect(self, n_leaves: int) -> None:
        if self.enabled:
            self._total += n_leaves
            self._bar.update(self._task, total=self._total)

    def advance(self, n_leaves: int) -> None:
        if self.enabled:
            self._bar.advance(self._task, n_leaves)
