"""The threads of one fit, which all of its stages share."""

import functools
import itertools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any, Self, TypeVar

import joblib
import numpy as np

from swarmclust.common import clock
from swarmclust.kernels.access import ABORT, HURRY
from swarmclust.kernels.arrays import Array, aligned, padded

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work is counted in multiply-adds; a core does about 1e11 a second.
_WORTH_A_THREAD = 8e6  # waking a thread and hearing back from it take about as long as this
_CALL_WORK = 2.5e6  # a kernel's call, when the one before has pushed the interpreter out of cache
_TOO_LONG_TO_BLOCK = 2e9
_POLL_SECONDS = 0.1  # Windows delivers Ctrl-C only between waits

_usable_cores = functools.cache(joblib.cpu_count)


def default_threads() -> int:
    """Return the usable cores, within ``OMP_NUM_THREADS``."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cores: int = _usable_cores()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


def _signal() -> threading.Lock:
    """Return a lock on which one thread sleeps until another releases it."""
    lock = threading.Lock()
    lock.acquire()
    return lock


class _Stage:
    """The tasks of one call, in *shares*. A thread takes those of its own share first."""

    def __init__(
        self, function: Callable[[Any], Any], items: Sequence[Any], share_size: int
    ) -> None:
        self._function = function
        tasks, starts = list(enumerate(items)), range(0, len(items), share_size)
        self._shares = [deque(tasks[start : start + share_size]) for start in starts]
        self._arrivals = itertools.count()
        self.results: list[Any] = [None] * len(items)
        self.errors: dict[int, BaseException] = {}
        self.n_threads = 0  # those that are at work on it
        self.finished = _signal()

    def __len__(self) -> int:
        """Return the number of tasks that are not yet begun."""
        return sum(map(len, self._shares))

    def cancel(self) -> None:
        """Drop the tasks that are not yet begun."""
        for share in self._shares:
            share.clear()

    def join(self) -> int:
        """Count one more thread, under the lock, and return which share is its own."""
        self.n_threads += 1
        return next(self._arrivals) % len(self._shares)

    def run(self, first: int, caught: type[BaseException]) -> None:
        """Take tasks from the share `first` on. One that raises `caught` cancels the others."""
        for share in self._shares[first:] + self._shares[:first]:
            while share:
                try:
                    position, item = share.popleft()
                except IndexError:  # another thread has just taken the last
                    break
                try:
                    self.results[position] = self._function(item)
                except caught as error:
                    self.errors[position] = error
                    self.cancel()


class Workers:
    """A pool that lives as long as one call, so that a fork or another thread never shares it.

    A task may itself call `map` or `for_spans`. The caller of a stage works on it, and is joined by
    whichever threads are free, so at most `n_threads` run however deeply stages are nested. A
    thread that has to wait sleeps, and another takes its place.
    """

    def __init__(self, n_threads: int | None = None) -> None:
        self.n_threads = n_threads or default_threads()
        self.stop: Array = aligned((2,), np.uint8)  # the flags that long kernels poll
        self._lock = threading.Lock()  # guards all that follows
        self._stages: list[_Stage] = []  # those under way, the outermost first
        self._deadlines: list[float] = []  # theirs
        self._threads: list[threading.Thread] = []
        self._sleepers: list[threading.Lock] = []  # the signal that wakes each idle thread
        self._n_running = 1  # the caller counts
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._threads:
            return
        with self._lock:
            self._is_closed = True
            self.stop[[HURRY, ABORT]] = 1
            for stage in self._stages:
                stage.cancel()
            while self._sleepers:
                self._sleepers.pop().release()
        for thread in self._threads:
            if thread.is_alive():  # Ctrl-C may have come just before its start
                thread.join()

    def map(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        work: float,
        deadline: float = math.inf,
        *,
        share_size: int | None = None,
    ) -> list[Result]:
        """Apply `function` to `items` of about `work` each, hurrying them after `deadline`.

        Results come back in the order of the items, and of several errors the first is raised.
        Long tasks leave the user's thread even when there is one worker: a thread inside a kernel
        hears neither Ctrl-C nor the clock. With `share_size`, the items are cut into shares of
        that many, and each thread begins with another.
        """
        self._check_open()
        is_long = work > _TOO_LONG_TO_BLOCK and threading.current_thread() not in self._threads
        only_watches = is_long or deadline < math.inf
        n_threads = self._threads_for(len(items), work)
        if not len(items) or (n_threads == 1 and not only_watches):
            return [function(item) for item in items]
        stage = _Stage(function, items, share_size or len(items))
        return self._run(stage, n_threads, deadline, only_watches)

    def _run(self, stage: _Stage, n_threads: int, deadline: float, only_watches: bool) -> list[Any]:
        """Set `n_threads` to work on `stage`. The caller is one of them, unless it only watches."""
        with self._lock:
            self._check_open()
            self._stages.append(stage)
            if deadline < math.inf:
                self._deadlines.append(deadline)
                self._hurry_if_late()
            if only_watches:
                self._n_running -= 1
                self._wake(n_threads)
            else:
                stage.join()
                self._wake(n_threads - 1)
        if only_watches or not self._work_on(stage):
            self._wait_for(stage, deadline)
        with self._lock:
            self._check_open()
            self._stages.remove(stage)
            if deadline < math.inf:
                self._deadlines.remove(deadline)
                self._hurry_if_late()
        if stage.errors:
            raise stage.errors[min(stage.errors)]
        return stage.results

    def for_spans(
        self, function: Callable[[int, int], object], n: int, work: float, unit: int = 1
    ) -> None:
        """Call ``function(start, stop)`` on spans that cover `n` items of about `work` each.

        Spans start at multiples of `unit`. They depend on the number of threads, so what is done
        for an item must not depend on its span. Each thread begins with the same part of the range
        in every call, which its cache may still hold. A part's spans shorten towards its end, so
        that all threads finish together, and one thread gets as few as Ctrl-C allows.
        """
        if not n:
            return
        n_threads, longest = self._threads_for(n, work), _TOO_LONG_TO_BLOCK / work
        if n_threads == 1 and n <= longest:
            self._check_open()
            function(0, n)
            return
        # Shorter spans would lose more to their calls than they save in waiting for the last one.
        shortest = math.sqrt(_CALL_WORK * n * work) / work if n_threads > 1 else math.inf
        size, bounds = padded(math.ceil(n / n_threads), unit), [0]
        while bounds[-1] < size:
            length = min(max((size - bounds[-1]) / 2, shortest), longest / 2)
            bounds.append(min(bounds[-1] + padded(math.ceil(length), unit), size))
        pairs = list(itertools.pairwise(bounds))
        spans = [
            (start + a, min(start + b, n))
            for start in range(0, n, size)
            for a, b in pairs
            if start + a < n
        ]
        self.map(lambda span: function(*span), spans, n * work / len(spans), share_size=len(pairs))

    def _threads_for(self, count: int, work: float) -> int:
        """Return how many threads `count` items of about `work` each are worth."""
        return int(min(self.n_threads, count, max(count * work / _WORTH_A_THREAD, 1)))

    def _check_open(self) -> None:
        """End a task that outlives the call, as after Ctrl-C."""
        if self._is_closed:
            raise CancelledError

    def _hurry_if_late(self) -> None:
        self.stop[HURRY] = clock.now() >= min(self._deadlines, default=math.inf)

    def _wake(self, count: int) -> None:
        """Set up to `count` more threads to work. One that has yet to get a core counts as busy."""
        for _ in range(min(count, self.n_threads - self._n_running)):
            self._n_running += 1
            if self._sleepers:
                self._sleepers.pop().release()
            elif not self._is_closed:
                thread = threading.Thread(target=self._serve, name="swarmclust", daemon=True)
                self._threads.append(thread)
                thread.start()

    def _work_on(self, stage: _Stage) -> bool:
        """Run the caller's share of `stage`, and return whether the stage has finished."""
        stage.run(0, Exception)
        with self._lock:
            stage.n_threads -= 1
            if stage.n_threads == 0:
                return True
            self._n_running -= 1
            self._wake(sum(map(len, self._stages)))
            return False

    def _wait_for(self, stage: _Stage, deadline: float) -> None:
        while True:
            left = deadline - clock.now()
            if left <= 0:
                self.stop[HURRY] = 1
            if stage.finished.acquire(timeout=left if 0 < left < _POLL_SECONDS else _POLL_SECONDS):
                return
            self._check_open()

    def _serve(self) -> None:
        """Work on the outermost stage that has tasks, and sleep when there is none."""
        signal = _signal()
        while True:
            with self._lock:
                if self._is_closed:
                    return
                stage = next(filter(len, self._stages), None)
                if stage is not None and self._n_running <= self.n_threads:
                    share = stage.join()
                else:
                    stage = None
                    self._n_running -= 1
                    self._sleepers.append(signal)
            if stage is None:
                signal.acquire()
                continue
            stage.run(share, BaseException)
            with self._lock:
                stage.n_threads -= 1
                if stage.n_threads == 0:
                    self._n_running += 1  # its caller goes on
                    stage.finished.release()
