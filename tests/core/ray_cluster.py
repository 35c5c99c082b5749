"""A real Ray cluster of two nodes that listens on, and talks to, the loopback address alone.

Run as a script, this module is the cluster. It lives until its standard input is closed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

# Despite its name, the first keeps Ray on the loopback address on every system.
_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_AUTH_MODE": "disabled",
}


def _check_confined():
    from ray._private import ray_constants

    assert not ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported before its settings were made"


def listening_addresses(cluster):
    addresses = set()
    for process in cluster.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            sockets = process.net_connections("tcp")
            addresses |= {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN}
    return {address.removeprefix("::ffff:") for address in addresses}


@contextmanager
def two_nodes():
    """Yield the cluster's address and its process, whose children are the nodes and workers."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in _SETTINGS.items():
            patch.setenv(name, value)
        pytest.importorskip("ray")
        _check_confined()
        folder = tempfile.mkdtemp(prefix="ray")  # pytest's own is too long for a socket's path
        patch.setenv("RAY_TMPDIR", folder)
        environment = os.environ | {"HOME": folder, "PYTHONPATH": str(Path(__file__).parents[2])}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = [sys.executable, "-m", "tests.core.ray_cluster"]
        try:
            with subprocess.Popen(command, env=environment, text=True, **pipes) as server:
                address = next(line for line in server.stdout if line.startswith("127.0.0.1:"))
                cluster = psutil.Process(server.pid)
                assert listening_addresses(cluster) == {"127.0.0.1"}
                yield address.strip(), cluster
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _serve():
    _check_confined()
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # Even with the dashboard and usage statistics off, this server asks the cloud providers'
    # metadata addresses where it runs, unless it finds this file. Neither is left to chance.
    assert hasattr(Node, "start_api_server")
    Node.start_api_server = lambda *_, **__: None
    (Path.home() / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "resources": {"TPU": 0}}
    cluster = Cluster(enable_token_auth=False)
    try:
        cluster.add_node(include_dashboard=False, no_monitor=True, **node)
        cluster.add_node(**node)
        print(cluster.address, flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    _serve()
