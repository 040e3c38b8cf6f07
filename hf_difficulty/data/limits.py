"""Limits well above real use, past which a source is refused before it can exhaust the machine."""

from ..errors import DifficultyError

MAX_TEXT_BYTES = 8 * 2**30
MAX_WORKBOOK_BYTES = 2 * 2**30
MAX_ROWS = 200_000_000
MAX_COLUMNS = 20_000
MAX_CLASSES = 50_000
MAX_NESTING = 32
MAX_VOTE_CELLS = 2**30


def check_limit(amount: int, limit: int, what: str, fix: str) -> None:
    if amount > limit:
        raise DifficultyError(f"{what}: {amount:,} is past the limit of {limit:,}; {fix}.")
