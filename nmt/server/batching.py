"""Dynamic batching of concurrent requests, on a worker thread outside the event loop."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

_MAX_BATCH_SIZE = 8_000  # in the unit of `Job.size`: about 0.1 s of computation
_MAX_BATCH_DELAY_SECONDS = 0.02


class QueueFullError(Exception):
    """The queue already holds its maximum number of pending jobs."""


class Job(NamedTuple):
    """A call of `function(items, *options)`, which returns one result per item.

    Jobs with equal `function` and `options` can share a batch.
    """

    function: Callable[..., list[Any]]
    items: list[Any]
    options: tuple[object, ...]
    size: int  # in characters, or the equivalent cost


JobFuture = asyncio.Future[list[Any]]


class BatchQueue:
    """A job queue with one worker thread. A batch holds jobs that arrived during the last one."""

    def __init__(self, max_pending_jobs: int) -> None:
        self._max_pending_jobs = max_pending_jobs
        self._pending_jobs: dict[JobFuture, Job] = {}
        self._executor = ThreadPoolExecutor(1)
        self._drain_task: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._pending_jobs)

    def submit(self, job: Job) -> JobFuture:
        """Enqueue `job` and return the future of its results, or raise `QueueFullError`.

        Canceling the future removes the job from the queue if it has not started.
        """
        if len(self) >= self._max_pending_jobs:
            raise QueueFullError
        future = JobFuture()
        self._pending_jobs[future] = job
        future.add_done_callback(lambda _: self._pending_jobs.pop(future, None))
        if not self._drain_task or self._drain_task.done():
            self._drain_task = asyncio.create_task(self._drain_queue())
        return future

    async def _drain_queue(self) -> None:
        loop = asyncio.get_running_loop()
        while self._pending_jobs:
            batch, start_time = self._pop_batch(), loop.time()
            results = await loop.run_in_executor(self._executor, _run_batch, list(batch.values()))
            for future, result in zip(batch, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)
            await self._wait_for_jobs(len(batch) + len(self), (loop.time() - start_time) / 2)

    async def _wait_for_jobs(self, client_count: int, timeout: float) -> None:
        """Delay the next batch until `client_count` jobs are pending, or for `timeout` seconds.

        Clients that just received a response are likely to send another request, and a decoding
        step costs little more for a larger batch. A single client is never delayed.
        """
        deadline = time.monotonic() + min(timeout, _MAX_BATCH_DELAY_SECONDS)
        while client_count > max(len(self), 1) and time.monotonic() < deadline:
            await asyncio.sleep(0.001)

    def _pop_batch(self) -> dict[JobFuture, Job]:
        """Dequeue the oldest job, and the compatible jobs that fit in `_MAX_BATCH_SIZE`."""
        oldest = next(iter(self._pending_jobs.values()))
        batch, remaining_size = {}, max(_MAX_BATCH_SIZE, oldest.size)
        for future, job in list(self._pending_jobs.items()):
            is_compatible = (job.function, job.options) == (oldest.function, oldest.options)
            if is_compatible and job.size <= remaining_size:
                batch[future] = self._pending_jobs.pop(future)
                remaining_size -= job.size
        return batch


def _run_batch(jobs: list[Job]) -> list[list[Any] | Exception]:
    try:
        items = [item for job in jobs for item in job.items]
        results = iter(jobs[0].function(items, *jobs[0].options))
    except Exception as error:
        if len(jobs) == 1:
            return [error]
    else:
        return [list(islice(results, len(job.items))) for job in jobs]
    # Bisection isolates the job that raised, so that the other jobs succeed.
    middle = len(jobs) // 2
    return _run_batch(jobs[:middle]) + _run_batch(jobs[middle:])
