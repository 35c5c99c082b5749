"""Runs independent jobs in a local process pool, or on a Ray cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any, TypeVar

from tercet.core.errors import InputError, MissingExtra, ServiceError

Job = TypeVar("Job")
Result = TypeVar("Result")

RETRIES = 3

_START_RAY = "Start one with `ray start --head`, and give the HOST:PORT that it prints."


def run_jobs(
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    *,
    workers: int | None = None,
    ray: str | None = None,
    gpus: float = 0,
) -> Iterator[tuple[int, Result]]:
    """Yield each job's position and its result, in the order in which they finish.

    A job whose worker is killed is run again, so it must be safe to repeat. An error that a
    job raises is raised here, and stops the others.

    Args:
        function: a module-level function. It, the jobs and the results are pickled.
        workers: the most jobs to run at once. The default is one per core, or all that the
            cluster has room for. With one local worker the jobs run in this process.
        ray: the address of a running Ray cluster, whose nodes have Tercet installed.
        gpus: the GPUs that Ray sets aside for each job.
    """
    if workers is not None and workers < 1:
        raise InputError(f"There cannot be {workers} workers.", "Give 1 or more.")
    if ray is not None and jobs:
        return _on_ray(function, jobs, ray, workers or len(jobs), gpus)
    workers = min(workers or usable_cores(), len(jobs))
    if workers <= 1:
        return ((position, function(job)) for position, job in enumerate(jobs))
    return _in_pool(function, jobs, workers)


def usable_cores() -> int:
    """Count the cores that this process may use, within a container's limit."""
    import joblib

    return int(joblib.cpu_count())


def _numbered(function: Callable[[Job], Result], position: int, job: Job) -> tuple[int, Result]:
    return position, function(job)


def _in_pool(
    function: Callable[[Job], Result], jobs: Sequence[Job], workers: int
) -> Iterator[tuple[int, Result]]:
    # joblib.Parallel would keep its workers afterwards, with their memory and working folder.
    from joblib.externals.loky import ProcessPoolExecutor, as_completed

    waiting = dict(enumerate(jobs))
    for attempt in range(RETRIES + 1):
        # Workers are mostly killed for want of memory, so each new pool is smaller.
        size = max(1, workers >> attempt)
        threads = os.environ.get("OMP_NUM_THREADS", str(max(1, usable_cores() // size)))
        pool = ProcessPoolExecutor(
            size, env={"OMP_NUM_THREADS": threads}, initializer=_follow_parent
        )
        try:
            with suppress(BrokenProcessPool):
                running = {pool.submit(function, job): place for place, job in waiting.items()}
                for future in as_completed(running):
                    position = running.pop(future)
                    result = future.result()
                    del waiting[position]
                    yield position, result
                return
        finally:
            pool.shutdown(kill_workers=bool(waiting))
    raise ServiceError(
        f"A worker process was killed {RETRIES + 1} times, most likely for want of memory.",
        "Free some memory, or use fewer workers, and run the command again.",
    )


def _follow_parent() -> None:
    """End this worker when the command that started it is killed."""
    import threading
    import time

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()


def _on_ray(
    function: Callable[[Job], Result], jobs: Sequence[Job], address: str, at_once: int, gpus: float
) -> Iterator[tuple[int, Result]]:
    if address != "auto":
        _check_listening(address)
    ray = _import_ray()
    joined_here = not ray.is_initialized()
    if joined_here:
        _join(ray, address)
    running: list[Any] = []
    try:
        if gpus > ray.cluster_resources().get("GPU", 0):
            raise InputError("The Ray cluster has too few GPUs for a job.", "Add a node with one.")
        remote = ray.remote(max_retries=RETRIES, num_gpus=gpus)(_numbered)
        waiting = list(enumerate(jobs))[::-1]
        while waiting or running:
            while waiting and len(running) < at_once:
                running.append(remote.remote(function, *waiting.pop()))
            (finished,), running = ray.wait(running, num_returns=1)
            yield ray.get(finished)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as error:
        raise ServiceError(
            f"The Ray cluster could not finish a job: {str(error).splitlines()[0]}",
            "Check its nodes' memory and logs, and run the command again.",
        ) from error
    finally:
        for task in running:
            ray.cancel(task, force=True)
        if joined_here:
            ray.shutdown()


def _import_ray() -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise MissingExtra.named("ray", "Running on a Ray cluster") from None
    return ray


def _join(ray: Any, address: str) -> None:
    try:
        ray.init(address=address, log_to_driver=False, logging_level="error")
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise ServiceError(f"The Ray cluster could not be joined: {error}", _START_RAY) from error


def _check_listening(address: str) -> None:
    """Ray itself would try a dead address for minutes, and start a cluster for some others."""
    import socket

    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not host or not port.isdecimal():
        raise InputError(f"{address!r} is not the address of a Ray cluster.", _START_RAY)
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, OverflowError) as error:
        raise ServiceError(f"No Ray cluster answers at {address}.", _START_RAY) from error
