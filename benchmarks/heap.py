"""The peak of a process's anonymous memory, which leaves out mapped files. Reading it needs Linux."""

import re
import threading
import time
from pathlib import Path


class Heap:
    """Watches from now on. `start` and `peak` are in bytes."""

    def __init__(self) -> None:
        self.start = self.peak = _anonymous_bytes()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            self.peak = max(self.peak, _anonymous_bytes())
            time.sleep(0.02)


def _anonymous_bytes() -> int:
    return 1024 * int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0])
