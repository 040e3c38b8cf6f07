"""The device to run on, its precision, and the end of its memory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..errors import DifficultyError

_NO_MEMORY = ("out of memory", "not enough memory", "can't allocate memory")


def choose_device(name: str | None) -> torch.device:
    """One device, however many are visible. Under a launcher, each process has its own GPU."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name is not None and not available[name]:
        raise DifficultyError(f"torch finds no {name} device here; check its installation, or give --device cpu.")
    name = name or next(each for each, is_there in available.items() if is_there)
    return torch.device(name, int(os.environ.get("LOCAL_RANK", "0"))) if name == "cuda" else torch.device(name)


@contextmanager
def within_memory(fix: str = "give a smaller --max-length or --model, or --device cpu") -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # only CUDA has an error of its own for this
        if not (isinstance(error, torch.OutOfMemoryError) or any(map(str(error).__contains__, _NO_MEMORY))):
            raise
        raise DifficultyError(f"The device ran out of memory; {fix}.") from error


def half_precision(device: torch.device) -> torch.dtype | None:
    """None on a processor that would only emulate it, which is slower than single precision."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    features: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()  # older releases of torch do not tell
    return (
        torch.bfloat16 if device.type == "cpu" and (features.get("avx512_bf16") or features.get("amx_bf16")) else None
    )
