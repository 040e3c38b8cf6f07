"""Work that several processes share, so that they all succeed or all fail and none is left waiting."""

import atexit
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from accelerate.utils import gather_object

from ..errors import DifficultyError

T = TypeVar("T")


class ProcessFailure(RuntimeError):
    """Shared work raised an unexpected error in one of the processes."""


@dataclass(frozen=True)
class Processes:
    """The processes of one training run. They exchange results by `torch.distributed`, never by files."""

    rank: int
    count: int

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def gather(self, work: Callable[[], T]) -> list[T]:
        """Run `work` in every process and return all the results. If it raises in one, this raises in all."""
        if self.count == 1:
            return [work()]
        _pause_at_exit()
        result: T | None = None
        failure: Exception | None = None
        try:
            result = work()
        except DifficultyError as error:
            failure = DifficultyError(str(error))
        except Exception as error:
            failure = ProcessFailure(f"{describe(error)} in process {self.rank}")
        outcomes = gather_object([(result, failure)])
        for _, failure in outcomes:
            if failure is not None:
                raise failure
        return [result for result, _ in outcomes]

    def on_main(self, work: Callable[[], T]) -> T:
        """Run `work` in the main process alone, and give every process its result or its error."""
        return self.gather(lambda: [work()] if self.is_main else [])[0][0]


@cache
def _pause_at_exit() -> None:
    """Gloo's threads need the GIL to free the last exchange, and abort the process if Python is shutting down."""
    atexit.register(time.sleep, 0.2)


def describe(error: Exception) -> str:
    """Put an error in one line, for use inside a sentence."""
    message = str(error).strip().partition("\n")[0].rstrip(".")
    return message if isinstance(error, DifficultyError | ProcessFailure) else f"{type(error).__name__}: {message}"
