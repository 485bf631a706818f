"""Making the runs, in this process and then in a pool of workers.

Swarm optimisers spend most of their time in Python, so threads would queue for the interpreter.
"""

import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from pickle import PicklingError

from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from swarmclust.common.host import claim_process, owns_process
from swarmclust.comparison.study import RunResult, Study, Task

# Workers need two or three seconds to import their libraries, which two of them win back only
# on twice that much work.
WORTH_A_POOL = 6.0  # seconds of runs left
_ENOUGH_TO_ESTIMATE = 0.5  # seconds of runs made

Finished = Iterator[tuple[Task, RunResult]]


def _run_only(study: Study, task: Task, parent: int) -> tuple[Task, RunResult]:
    """Make a run of a study that has been cut down to that task's data set and method."""
    if os.getpid() != parent:  # joblib makes the runs in the caller's process if it must
        claim_process()
    study.methods[0].warm_up()
    return task, study.run(Task(0, 0, task.run))


def _in_pool(study: Study, tasks: Sequence[Task], n_jobs: int) -> Finished:
    """Yield runs as they end. A worker is sent only its run's data set and method."""
    calls = (
        delayed(_run_only)(
            replace(study, cases=[study.cases[task.case]], methods=[study.methods[task.method]]),
            task,
            os.getpid(),
        )
        for task in tasks
    )
    with parallel_config("loky", inner_max_num_threads=1):
        finished = Parallel(n_jobs, return_as="generator_unordered")(calls)
    yield from finished


def run_all(study: Study, tasks: Sequence[Task], n_jobs: int) -> Finished:
    """Make the runs, each on one thread, and yield each as it ends."""
    # In rounds, so that a spell of load on the machine slows every method alike.
    left = dict.fromkeys(sorted(tasks, key=lambda task: task.run))

    def here(may_hand_over: bool) -> Finished:
        """Make runs in this process, to the end or until those left are worth a pool."""
        seconds = 0.0
        # OpenMP's limit is this thread's own, but that of BLAS is the whole process's.
        with threadpool_limits(1, user_api=None if owns_process() else "openmp"):
            for done, task in enumerate(list(left), 1):
                study.methods[task.method].warm_up()
                began = time.perf_counter()
                del left[task]
                yield task, study.run(task)
                seconds += time.perf_counter() - began
                is_long = (
                    seconds >= _ENOUGH_TO_ESTIMATE and seconds / done * len(left) > WORTH_A_POOL
                )
                if may_hand_over and is_long and len(left) > 1:
                    return

    yield from here(may_hand_over=n_jobs > 1)
    suspects = 0  # after a crash, the runs that were under way go one at a time, to find the cause
    while left:
        batch = list(left)
        if suspects:
            batch = batch[:1]
            suspects -= 1
        try:
            for task, result in _in_pool(study, batch, n_jobs):
                del left[task]
                yield task, result
        except TerminatedWorkerError:
            if len(batch) > 1:
                suspects = 2 * n_jobs  # as many as joblib hands out at once
                continue
            del left[batch[0]]
            yield batch[0], RunResult.failed(RuntimeError("its process crashed or was killed"))
        except (PicklingError, BrokenProcessPool):  # a method cannot be sent to a worker
            yield from here(may_hand_over=False)
