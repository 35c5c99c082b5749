import os
import signal
import socket
import sys

import pytest

from tercet.core import parallel
from tercet.core.errors import InputError, MissingExtra, ServiceError
from tercet.core.parallel import run_jobs


def square_or_die_once(job):
    number, marker = job
    if number == 3 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


def die(_):
    os.kill(os.getpid(), signal.SIGKILL)


def refuse(path):
    raise InputError("It is wrong.", "Mend it.", path=path, row=4)


def test_one_worker_runs_in_this_process():
    assert list(run_jobs(lambda _: os.getpid(), "ab", workers=1)) == list(
        enumerate([os.getpid()] * 2)
    )


@pytest.mark.slow
def test_the_job_of_a_killed_worker_is_run_again(tmp_path):
    jobs = [(number, tmp_path / "died") for number in range(6)]
    results = sorted(run_jobs(square_or_die_once, jobs, workers=2))
    assert (tmp_path / "died").exists()
    assert results == [(number, number * number) for number in range(6)]


@pytest.mark.slow
def test_a_job_that_always_kills_its_worker_ends_in_an_error(monkeypatch):
    monkeypatch.setattr(parallel, "RETRIES", 1)
    with pytest.raises(ServiceError, match="killed 2 times"):
        list(run_jobs(die, [1, 2], workers=2))


@pytest.mark.slow
def test_an_error_comes_back_whole():
    with pytest.raises(InputError, match=r"a\.csv, line 4: It is wrong\. Mend it\."):
        list(run_jobs(refuse, ["a.csv", "a.csv"], workers=2))


def test_ray_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(MissingExtra, match="ray"):
        list(run_jobs(abs, [1], ray=f"127.0.0.1:{server.getsockname()[1]}"))
