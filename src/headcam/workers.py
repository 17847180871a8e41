"""A pool with a thread per core. The heavy libraries release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import cv2

T = TypeVar("T")

# One decoder cannot feed more, and each costs memory.
MAX_WORKERS = 12


def worker_count() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MAX_WORKERS)


@contextmanager
def worker_pool() -> Iterator[Executor]:
    """Jobs start in the order given, so a job may wait for an earlier one."""
    pool, opencv_threads = ThreadPoolExecutor(worker_count(), "headcam"), cv2.getNumThreads()
    cv2.setNumThreads(1)  # its own threads would only compete with ours
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        cv2.setNumThreads(opencv_threads)


def in_order(jobs: Iterable[Future[T]]) -> Iterator[T]:
    """Results in order, drawing on `jobs` only far enough ahead to keep the workers busy."""
    running: deque[Future[T]] = deque()
    ahead = worker_count() + 2
    for job in jobs:
        running.append(job)
        while running and (len(running) > ahead or running[0].done()):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
