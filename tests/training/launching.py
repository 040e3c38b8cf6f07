import socket
import subprocess
import sys
from pathlib import Path


def run_in_two_processes(module, folder):
    """Run a module on loopback. Each process must leave `rank<N>/passed` in the folder."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1", f"--master-port={port}"]
    run = subprocess.run(
        [*torchrun, "--nproc-per-node=2", "-m", module, str(folder)],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stderr[-6000:]
    assert len(list(folder.glob("rank*/passed"))) == 2
