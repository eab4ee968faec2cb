"""Many tickets at once, with results in their order and only a few in memory at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from threading import Event
from typing import Any, TypeVar

MAX_JOBS = 256

Item = TypeVar("Item")
Done = TypeVar("Done")


def in_order(work: Callable[[Item], Done], items: Iterable[Item], jobs: int) -> Iterator[Done]:
    """After an exception or Ctrl-C, nothing new starts and what had finished is still yielded.

    Only Ctrl-C abandons the work in hand.
    """
    if jobs == 1:
        yield from map(work, items)
        return
    # Unlike concurrent.futures, this pool does not hold up the exit for a hung request.
    from multiprocessing.pool import ThreadPool

    stopped = Event()

    def unless_stopped(item: Item) -> list[Done]:
        try:
            return [] if stopped.is_set() else [work(item)]
        except Exception:
            stopped.set()
            raise

    started: deque[Any] = deque()
    with ThreadPool(min(jobs, MAX_JOBS)) as pool:
        try:
            for item in items:
                started.append(pool.apply_async(unless_stopped, [item]))
                while started and (len(started) >= 4 * jobs or started[0].ready()):
                    yield from started.popleft().get()
            while started:
                yield from started.popleft().get()
        except (Exception, KeyboardInterrupt) as error:
            stopped.set()
            for task in started:
                task.wait(None if isinstance(error, Exception) else 0)
                if task.ready() and task.successful():
                    yield from task.get()
            raise
