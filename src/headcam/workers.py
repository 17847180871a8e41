"""A pool with a thread per core. The heavy libraries release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# One decoder cannot feed more, and each costs memory.
MAX_WORKERS = 12
# A thread back from native code should not wait long for one that runs Python.
SWITCH_INTERVAL_S = 0.0003
# Set where several analyses share a machine.
OWN_CORES: ContextVar[int | None] = ContextVar("cores", default=None)


def core_count() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return usable or 1


def worker_count() -> int:
    return min(OWN_CORES.get() or core_count(), MAX_WORKERS)


@contextmanager
def worker_pool() -> Iterator[Executor]:
    """Jobs start in the order given, so a job may wait for an earlier one."""
    import cv2
    from threadpoolctl import threadpool_limits

    pool, opencv_threads = ThreadPoolExecutor(worker_count(), "headcam"), cv2.getNumThreads()
    cv2.setNumThreads(1)  # its own threads, like those of BLAS, would only compete with ours
    try:
        with threadpool_limits(1):
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        cv2.setNumThreads(opencv_threads)


def in_order(jobs: Iterable[Future[T]], spare: int = 2) -> Iterator[T]:
    """Results in order, drawing on `jobs` only far enough ahead to keep the workers busy."""
    running: deque[Future[T]] = deque()
    ahead = worker_count() + spare
    for job in jobs:
        running.append(job)
        while running and (len(running) > ahead or running[0].done()):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
