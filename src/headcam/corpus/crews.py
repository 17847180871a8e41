"""Where tasks run if not in this process: in others on this machine, or on a Dask cluster."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread
from typing import Any

from headcam.errors import HeadcamError
from headcam.workers import SWITCH_INTERVAL_S, core_count

# The threads of one process wait for each other's Python, so more cores get more processes.
CORES_PER_WORKER, MAX_LOCAL_WORKERS = 4, 256
# Each recording in hand holds a lock, which is an open file.
MAX_RECORDINGS_IN_HAND = 200
CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class Crew:
    submit: Callable[..., Future[Any]]
    size: Callable[[], int]
    cores_each: int
    recordings_in_hand: int


@contextmanager
def crew_for(workers: int | None, scheduler: str | None) -> Iterator[Crew | None]:
    """None if this process is to do it all."""
    if scheduler and workers:
        raise HeadcamError(
            "A cluster has its own workers. Give --scheduler or --workers, not both."
        )
    if workers is not None and not 1 <= workers <= MAX_LOCAL_WORKERS:
        raise HeadcamError(f"{workers} workers were asked for. Give 1 to {MAX_LOCAL_WORKERS}.")
    count = workers or max(core_count() // CORES_PER_WORKER, 1)
    if scheduler:
        yield from _cluster(scheduler)
    elif count > 1:
        yield from _processes(count)
    else:
        yield None


def _processes(count: int) -> Iterator[Crew]:
    from loky import ProcessPoolExecutor

    def started() -> Any:
        return ProcessPoolExecutor(count, initializer=_start_worker, initargs=(os.getpid(),))

    pools = [started()]

    def submit(*call: Any) -> Future[Any]:
        try:
            return pools[-1].submit(*call)
        except BrokenExecutor:  # a worker was killed, which must not fail every later recording
            pools.append(started())
            return pools[-1].submit(*call)

    try:
        yield Crew(submit, lambda: count, max(core_count() // count, 1), count + 1)
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    sys.setswitchinterval(SWITCH_INTERVAL_S)
    Thread(target=end_with_parent, daemon=True).start()


def _cluster(address: str) -> Iterator[Crew]:
    try:
        from distributed import Client
    except ImportError as error:
        raise HeadcamError(
            '--scheduler needs Dask. In a clone, run `pip install ".[cluster]"`.'
        ) from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HeadcamError(
            f"No Dask scheduler answers at {address} ({error}). Check the address."
        ) from error

    def size() -> int:
        client.wait_for_workers(1)  # they may be in a queue
        return sum(client.nthreads().values())

    with client:
        executor = client.get_executor(pure=False)
        try:
            yield Crew(executor.submit, size, 1, MAX_RECORDINGS_IN_HAND)
        finally:
            executor.shutdown(wait=False)
