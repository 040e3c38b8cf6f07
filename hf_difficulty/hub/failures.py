"""What went wrong between here and the Hub, as one line that says what to do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from huggingface_hub.errors import HTTPError, OfflineModeIsEnabled

from ..errors import DifficultyError

_REPEAT = "the same command can be repeated"


class PaidPlanError(DifficultyError):
    """The Hub answered 402."""


@contextmanager
def explained(what: str) -> Iterator[None]:
    """Turn a failed request about `what`, such as "the dataset me/x", into a `DifficultyError`."""
    try:
        yield
    except DifficultyError:
        raise
    except (HTTPError, OSError, RuntimeError, ValueError) as error:  # Uploads of large files raise the last two.
        raise _explain(error, what) from error


def _explain(error: BaseException, what: str) -> DifficultyError:
    causes = [error]
    while (cause := causes[-1].__cause__) is not None:
        causes.append(cause)
    if answer := next((each for each in causes if getattr(each, "response", None) is not None), None):
        return _refusal(answer, what, _line(error))
    if any(isinstance(each, OfflineModeIsEnabled) for each in causes):
        return DifficultyError(f"HF_HUB_OFFLINE is set, so {what} cannot be reached; unset it.")
    if any(isinstance(each, HTTPError | ConnectionError | TimeoutError) for each in causes):
        return DifficultyError(f"The connection to the Hub failed on {what} ({_line(causes[-1])}); {_REPEAT}.")
    return DifficultyError(f"The transfer of {what} failed ({_line(error)}); {_REPEAT}.")


def _refusal(error: Any, what: str, fallback: str) -> DifficultyError:
    said = _line(getattr(error, "server_message", None) or fallback)
    match error.response.status_code:
        case 401:
            return DifficultyError(f"The Hub did not accept your token for {what}; run `hf auth login` again.")
        case 402:
            return PaidPlanError(f"The Hub wants a paid plan for {what} ({said}).")
        case 403:
            return DifficultyError(
                f"The Hub refused {what} ({said}); check the namespace, and that your token may write to it."
            )
        case 412:
            return DifficultyError(f"Someone changed {what} during the push, so nothing was committed; {_REPEAT}.")
        case 429:
            return DifficultyError(f"The Hub's rate limit was reached on {what}; after {_wait(error)}, {_REPEAT}.")
        case status if status >= 500:
            return DifficultyError(f"The Hub had an error of its own on {what} (HTTP {status}); later {_REPEAT}.")
        case status:
            return DifficultyError(f"The Hub refused {what} (HTTP {status}: {said}).")


def _wait(error: Any) -> str:
    headers = error.response.headers
    seconds = re.fullmatch(r"(\d+)", headers.get("Retry-After", "")) or re.search(
        r";\s*t=(\d+)", headers.get("RateLimit", "")
    )
    return f"{seconds[1]} s" if seconds else "a few minutes"


def _line(said: object) -> str:
    return " ".join(str(said).split())[:200].rstrip(".") or type(said).__name__
