"""Learns batches in a thread of its own, while the main one reads the next.

Signals reach only the main thread. So they can end its wait for a pipe, and never break into a batch.
"""

import queue
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..._model.inputs import Rows
from ..._model.learning import learn, prepare_ahead
from ..._model.reduction import Reduction
from ..._model.storage.models import save
from ..._model.tested import record_of
from ..._plan.streaming import takes_late_classes
from ..._present.figures import figure
from .faults import placed
from .feed import Batch, Feed
from .place import Place

_BATCHES_AHEAD = 4
_PATIENCE = 0.05  # seconds, after which a waiting thread looks at the other


class Learning:
    def __init__(self, model: Reduction, feed: Feed, output: Path, checkpoint_seconds: float) -> None:
        self._model, self._feed, self._output, self._every = model, feed, output, checkpoint_seconds
        self._stack = model.stack_
        self._takes_late_classes = takes_late_classes(self._stack.plan)
        self._place = self._saved = self._shown = feed.place
        self._saved_at = time.monotonic()
        self._waiting: queue.Queue[Batch | None] = queue.Queue(_BATCHES_AHEAD)
        self._is_stopped = threading.Event()

    def run(self) -> Place:
        """Learn and save. After a fault or a signal, save what was learned, and raise it."""
        stop: BaseException | None = None
        with ThreadPoolExecutor(1) as pool:
            learning = pool.submit(self._learn_all)
            try:
                stop = self._read_all(learning)
                wait([learning])
            except BaseException as error:
                stop = error
                self._is_stopped.set()
            stop = _outcome(learning) or stop  # a row that was being learned comes before one being read
            if failure := _outcome(pool.submit(self._end, stop)) or stop:
                raise failure
        return self._place

    def _end(self, stop: BaseException | None) -> None:
        if stop is None:
            self._show()
            self._save(is_finished=True)
        elif isinstance(stop, ValueError | OSError | KeyboardInterrupt):
            self._save_before(stop)

    def _read_all(self, learning: Future[None]) -> Exception | None:
        """Gives any fault in the data."""

        def hand_over(batch: Batch | None) -> bool:
            while not learning.done():
                with suppress(queue.Full):
                    self._waiting.put(batch, timeout=_PATIENCE)
                    return True
            return False

        fault = None
        try:
            for batch in self._feed.batches():
                with suppress(ValueError):  # it comes again when the rows are learned
                    prepare_ahead(self._stack, batch.rows.X)
                if not hand_over(batch):
                    break
        except (ValueError, OSError) as error:
            fault = error
        hand_over(None)
        return fault

    def _learn_all(self) -> None:
        while not self._is_stopped.is_set():
            if self._place is not self._saved and time.monotonic() - self._saved_at >= self._every:
                self._save()
            try:
                batch = self._waiting.get(timeout=_PATIENCE)
            except queue.Empty:
                continue
            if batch is None:
                return
            self._learn_batch(batch)
            if self._place.n_read.bit_count() == 1:
                self._show()

    def _learn_batch(self, batch: Batch) -> None:
        if batch.place.pass_number > self._place.pass_number:
            self._show()
        start, n_rows = 0, len(batch.table)
        # A new class starts at its first row, wherever the batch happens to start.
        while self._takes_late_classes and (unseen := self._first_unseen(batch, start)) is not None:
            self._learn_between(batch, start, unseen)
            self._learn_between(batch, unseen, start := unseen + 1)
            self._keep_spellings(batch.rows)
        self._learn_between(batch, start, n_rows)

    def _first_unseen(self, batch: Batch, start: int) -> int | None:
        if start == len(batch.table):
            return None
        y = _between(batch.rows._replace(X=None), start, len(batch.table)).y if start else batch.rows.y
        with suppress(ValueError):  # learning them finds the row that is at fault
            if (
                is_unseen := self._stack.plan.kind.unseen(y, self._stack.encoding)
            ) is not None and is_unseen.any():
                return start + int(is_unseen.argmax())
        return None

    def _learn_between(self, batch: Batch, start: int, stop: int) -> None:
        """After an error, halves are learned, down to the row that is at fault."""
        if start == stop:
            return
        rows = batch.rows if stop - start == len(batch.table) else _between(batch.rows, start, stop)
        rows, at, loss, mass = rows.trainable(self._stack.plan.kind), batch.place, 0.0, 0.0
        try:
            if len(rows.X):
                model = self._model
                loss, mass = learn(self._stack, rows, model.n_jobs, fuse=model.fuse, scored=at.is_scored)
        except ValueError as error:
            if stop - start == 1:
                raise placed(error, batch.table, start) from None
            self._learn_between(batch, start, middle := (start + stop) // 2)
            self._learn_between(batch, middle, stop)
            return
        loss, mass = self._place.loss + loss, self._place.mass + mass
        self._place = replace(at, n_read=at.n_read + stop, position=at.position + stop, loss=loss, mass=mass)

    def _keep_spellings(self, rows: Rows) -> None:
        preparation = self._stack.preparation
        assert preparation is not None
        spellings = rows.X.schema.spellings | preparation.schema.spellings
        preparation.schema = replace(preparation.schema, spellings=spellings)

    def _show(self) -> None:
        now, then = self._place, self._shown
        if now.n_read == then.n_read:
            return
        line = f"{now.n_read:>13,} rows"
        if now.mass > then.mass:
            latest = (now.loss - then.loss) / (now.mass - then.mass)
            line += f"  progressive {self._stack.plan.kind.stream_loss_name} {figure(now.loss / now.mass)}"
            line += f"  since the last line {figure(latest)}"
        print(line + f"  pass {now.pass_number}" * (now.n_passes > 1), file=sys.stderr)
        self._shown = now

    def _save(self, *, is_finished: bool = False) -> None:
        self._stack.progress = vars(self._feed.fingerprinted(replace(self._place, is_finished=is_finished)))
        if (loss := self._place.progressive_loss) is not None:
            name = self._stack.plan.kind.stream_loss_name
            self._stack.record = record_of({name: loss}, "each row was answered before it was learned")
        self._model._adopt(self._stack)  # for the classes that came late
        save(self._model, self._output)
        self._saved, self._saved_at = self._place, time.monotonic()

    def _save_before(self, stop: BaseException) -> None:
        if (place := self._place) is self._feed.place:
            return
        if place is not self._saved:
            self._save()
        learned = f"{place.position:,} rows" + f" of pass {place.pass_number}" * (place.n_passes > 1)
        go_on = f"run the same command with --resume {self._output}"
        if isinstance(stop, KeyboardInterrupt):
            print(f"note: stopped after {learned}, and saved; to go on, {go_on}", file=sys.stderr)
        else:
            stop.add_note(f"The {learned} before it are learned and saved. To go on, mend it and {go_on}")


def _outcome(work: Future[None]) -> BaseException | None:
    """Its error, if any. It is about to end, so a signal need not stop the wait."""
    while not work.done():
        with suppress(KeyboardInterrupt):
            wait([work])
    return work.exception()


def _between(rows: Rows, start: int, stop: int) -> Rows:
    return rows.take(np.arange(start, stop))
