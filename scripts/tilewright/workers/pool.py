"""Several workers that take jobs as they become free."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import LifoQueue
from typing import TypeVar

from tilewright.workers.worker import Worker

Item = TypeVar("Item")
Result = TypeVar("Result")


class WorkerPool:
    def __init__(self, size: int, memory_bytes: int | None) -> None:
        self._workers = [Worker(memory_bytes=memory_bytes) for _ in range(size)]
        self._threads = ThreadPoolExecutor(size)
        self._idle: LifoQueue[Worker] = LifoQueue()  # last in, so that few jobs start few workers
        for worker in self._workers:
            self._idle.put(worker)

    def map(self, job: Callable[[Worker, Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Starts at once, and gives the results in order."""
        return self._threads.map(partial(self._run, job), items)

    def submit(self, job: Callable[[Worker, Item], Result], item: Item) -> Future[Result]:
        return self._threads.submit(self._run, job, item)

    def _run(self, job: Callable[[Worker, Item], Result], item: Item) -> Result:
        worker = self._idle.get()
        try:
            return job(worker, item)
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        """Abandons the jobs that have not finished."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()
