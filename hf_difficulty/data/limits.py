"""Limits well above real use, past which a source is refused before it can exhaust the machine."""

from itertools import count

import pyarrow as pa

from ..errors import DifficultyError

MAX_TEXT_BYTES = 8 * 2**30
MAX_WORKBOOK_BYTES = 2 * 2**30
MAX_PARQUET_BYTES = 64 * 2**30
MAX_ROWS = 200_000_000
MAX_COLUMNS = 20_000
MAX_GAPS = 100_000_000
MAX_CLASSES = 50_000
MAX_TAGS = 2_000  # beyond this, a model's logits are those of a vocabulary
MAX_ID_LENGTH = 2_000
MAX_NESTING = 32
MAX_VOTE_CELLS = 2**30
# Text packs to about a fifth, so a large file that packs much further holds little but repetition.
MAX_PACKING, ANY_PACKING_BYTES = 200, 2**28


def check_limit(amount: int, limit: int, what: str, fix: str) -> None:
    if amount > limit:
        raise DifficultyError(f"{what}: {amount:,} is past the limit of {limit:,}; {fix}.")


def check_packing(unpacked: int, packed: int, name: str) -> None:
    if unpacked > max(ANY_PACKING_BYTES, MAX_PACKING * packed):
        raise DifficultyError(
            f"{name} unpacks to {unpacked // max(packed, 1):,} times its size, past the limit of {MAX_PACKING}; "
            "if it is sound, give its table as a plain file."
        )


def check_gaps(gaps: int, name: str) -> None:
    """Cells that a file leaves out take no room in it, but do in a table."""
    check_limit(gaps, MAX_GAPS, f"Cells that {name} leaves out", "remove stray cells and columns that few rows have")


def check_nesting(depth: int, name: str) -> None:
    check_limit(depth, MAX_NESTING, f"Nesting of {name}", "flatten it")


def check_columns(n_columns: int, name: str) -> None:
    check_limit(n_columns, MAX_COLUMNS, f"Columns of {name}", "keep those that are needed")


def check_vote_cells(n_rows: int, n_classes: int) -> None:
    check_limit(n_rows * n_classes, MAX_VOTE_CELLS, "Rows times classes, with votes", "take a part")


def check_size(n_rows: int, schema: pa.Schema, name: str) -> None:
    check_limit(n_rows, MAX_ROWS, f"Rows of {name}", "take a part")
    kinds, n_columns = schema.types, 0
    for depth in count(1):
        check_nesting(depth, name)
        n_columns += sum(not kind.num_fields for kind in kinds)
        if not (kinds := [kind.field(index).type for kind in kinds for index in range(kind.num_fields)]):
            break
    check_columns(n_columns, name)
