import socket
import subprocess
import sys
from pathlib import Path


def test_two_processes_on_loopback_that_share_no_folder(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1", f"--master-port={port}"]
    run = subprocess.run(
        [*torchrun, "--nproc-per-node=2", "-m", "tests.training.two_processes", str(tmp_path)],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stderr[-6000:]
    assert len(list(tmp_path.glob("rank*/passed"))) == 2
    assert list(tmp_path.glob("rank0/**/recording.json"))
    assert not list(tmp_path.glob("rank1/**/_difficulty*"))
