"""Where tasks run if not in this process: in others on this machine, or on a Dask cluster."""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event, Lock, Thread
from typing import Any

from headcam.errors import HeadcamError
from headcam.workers import SWITCH_INTERVAL_S, core_count

# The threads of one process wait for each other's Python, so more cores get more processes.
CORES_PER_WORKER, MAX_LOCAL_WORKERS = 4, 256
# Each recording in hand holds a lock, which is an open file.
MAX_RECORDINGS_IN_HAND = 200
CONNECT_TIMEOUT_S, ANSWER_TIMEOUT_S = 10, 60
# No wait is endless, since Ctrl+C could not end it.
WAKE_S = 0.2


@dataclass(frozen=True)
class Crew:
    submit: Callable[..., Future[Any]]
    size: Callable[[], int]
    cores_each: int
    recordings_in_hand: int
    check: Callable[[], None]  # raises if no job will ever end

    def results(self, jobs: list[Future[Any]]) -> list[Any]:
        while not all(job.done() for job in jobs):
            self.check()
            wait(jobs, WAKE_S)
        if any(job.cancelled() for job in jobs):
            self.check()
        return [job.result() for job in jobs]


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

    pools, in_turn = [started()], Lock()

    def check() -> None:
        if not pools:
            raise CancelledError

    def submit(*call: Any) -> Future[Any]:
        with in_turn:
            check()
            try:
                return pools[-1].submit(*call)
            except BrokenExecutor:  # a worker was killed, which must not fail every later recording
                pools.append(started())
                return pools[-1].submit(*call)

    try:
        yield Crew(submit, lambda: count, max(core_count() // count, 1), count + 1, check)
    finally:
        with in_turn:
            while pools:
                pools.pop().shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches all, and the parent ends them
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

    ended, in_turn = Event(), Lock()

    def check() -> None:
        if ended.is_set() or client.status != "running":
            raise HeadcamError(
                f"The Dask scheduler at {address} was lost. Start it, and run this again to go on."
            )

    def size() -> int:
        with in_turn:
            while True:  # the workers may be in a queue
                check()
                if count := sum(client.nthreads(callback_timeout=ANSWER_TIMEOUT_S).values()):
                    return count
                ended.wait(1)

    log = logging.getLogger("distributed.client")
    was_disabled, log.disabled = log.disabled, True  # it tells of a lost scheduler in tracebacks
    try:
        yield Crew(client.get_executor(pure=False).submit, size, 1, MAX_RECORDINGS_IN_HAND, check)
    finally:
        ended.set()
        with in_turn:  # a question that is open when the client closes is never answered
            client.close()  # this cancels the tasks that have not begun
        log.disabled = was_disabled
