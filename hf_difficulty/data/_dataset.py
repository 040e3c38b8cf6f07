"""Handing a table to `datasets`, which is slow to import."""

import uuid
from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    from datasets import Dataset


def as_dataset(table: pa.Table) -> "Dataset":
    from datasets import Dataset

    return Dataset(table, fingerprint=uuid.uuid4().hex)  # or the whole table would be hashed
