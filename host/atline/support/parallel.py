"""Independent pieces of work on all cores, with results that do not depend on their number."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from threading import Lock
from typing import Any, Literal, TypeVar

Job = TypeVar("Job")
Done = TypeVar("Done")
# Processes take half a second to start. Threads do not, but gain only where numpy does the work.
Workers = Literal["processes", "threads"]

_lock, _limit = Lock(), ExitStack()
_holders = 0


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  Its own BLAS must be loaded to be found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep each matrix product on one thread, as a sum that is split rounds differently.

    The limit is the whole process's, so it lasts until the last thread that holds it has left.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def _repeatably(work: Callable[[Job], Done], job: Job) -> Done:
    with one_blas_thread():
        return work(job)


def in_parallel(
    work: Callable[[Job], Done], jobs: Sequence[Job], workers: Workers | None
) -> Iterator[Done]:
    """The result of each job, in order. Without `workers`, the jobs are too small to share out.

    The work starts at once. A caller's `joblib.parallel_config` chooses the cores or the cluster.
    """
    if workers is None or len(jobs) < 2:
        return map(partial(_repeatably, work), jobs)
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    backend, cores = get_active_backend()
    returned = "generator" if backend.supports_return_generator else "list"
    parallel = Parallel(cores or -1, prefer=workers, return_as=returned, batch_size=1)
    results: Iterable[Done] = parallel(delayed(_repeatably)(work, job) for job in jobs)
    return iter(results)
