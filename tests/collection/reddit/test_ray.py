import os
import socket
import threading
import time
from contextlib import suppress

import psutil
import pytest

from tercet.collection.reddit.collect import collect_reddit
from tercet.core.errors import InputError, ServiceError
from tercet.study.folder import init_study
from tercet.study.records.items import read_items, read_origins
from tests.collection.sources import comment, write_dump
from tests.core.ray_cluster import listening_addresses, two_nodes

OPTIONS = {"terms": ["tailor", "nurse"], "per_term": 40}


def kill_a_scanning_worker(cluster, dumps, killed, finished):
    """Kill, once, one of the cluster's own workers while it has a dump open."""
    names = {str(path.resolve()) for path in dumps}
    while not (killed or finished.is_set()):
        for process in cluster.children(recursive=True):
            with suppress(psutil.Error):
                scanning = process.name().startswith("ray::") and process.open_files()
                if scanning and names & {file.path for file in scanning}:
                    process.kill()
                    killed.append(process.pid)
                    break
        time.sleep(0.01)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="the cluster's processes are found by their titles")
def test_two_nodes_give_the_local_pools_items_though_a_worker_is_killed(study, tmp_path):
    dumps = []
    for file in range(4):
        numbers = range(file * 1500, (file + 1) * 1500)
        posts = [
            comment(n, f"The {OPTIONS['terms'][n % 2]} *sold* {n} hats today.") for n in numbers
        ]
        dumps.append(write_dump(tmp_path / f"RC_{file}.zst", posts))
    local = collect_reddit(study, dumps, workers=2, **OPTIONS)
    other, killed, finished = init_study(tmp_path / "other"), [], threading.Event()
    with two_nodes() as (address, cluster):
        killer = threading.Thread(
            target=kill_a_scanning_worker, args=(cluster, dumps, killed, finished)
        )
        killer.start()
        try:
            on_ray = collect_reddit(other, dumps, ray=address, **OPTIONS)
        finally:
            finished.set()
            killer.join()
        assert sum(one.name() == "raylet" for one in cluster.children(recursive=True)) == 2
        assert listening_addresses(cluster) == {"127.0.0.1"}
        (tmp_path / "notes.txt").write_text("not,posts\n1,2\n")
        with pytest.raises(InputError, match=r"notes\.txt, line 2: This is not a Reddit dump"):
            collect_reddit(other, tmp_path / "notes.txt", ray=address, **OPTIONS)
    assert len(killed) == 1
    assert (local.new, on_ray.new) == (80, 80)
    assert on_ray.funnel.equals(local.funnel)
    assert read_items(other).equals(read_items(study))
    assert read_origins(other).equals(read_origins(study))


def test_an_address_without_a_cluster_is_refused_at_once(study, tmp_path):
    dump = write_dump(tmp_path / "RC.zst", [comment(1, "A tailor.")])
    with pytest.raises(InputError, match="not the address of a Ray cluster"):
        collect_reddit(study, dump, ray="local", **OPTIONS)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ServiceError, match="No Ray cluster answers"):
            collect_reddit(study, dump, ray=f"127.0.0.1:{unused.getsockname()[1]}", **OPTIONS)
