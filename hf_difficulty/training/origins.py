"""Which row of the user's dataset each row is, once trl has dropped, cut and shuffled them. trl is never imported."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import DifficultyError
from .rows import ROW_KEY, is_stream
from .scopes import wrapping


def trl_trainer(trainer: Any) -> str | None:
    """The name of the trainer of trl that this one is or extends."""
    return getattr(_trl_class(trainer), "__name__", None)


def _trl_class(trainer: Any) -> Any:
    return next((kind for kind in type(trainer).__mro__ if kind.__module__.startswith("trl.")), None)


def is_packed(dataset: Any) -> bool:
    return "seq_lengths" in (getattr(dataset, "column_names", None) or ())


@dataclass(frozen=True)
class Origin:
    """Where the rows of a prepared dataset come from.

    Attributes:
        given: The dataset as the user gave it.
        positions: Each prepared row's position in `given`.
        cut: The positions in `given` of the rows that lost tokens to `max_length`.
    """

    given: Any
    positions: NDArray[np.int64]
    cut: NDArray[np.int64]

    @property
    def is_in_place(self) -> bool:
        return np.array_equal(self.positions, np.arange(len(self.given)))


_PACKED = (
    "packing joins several rows into one sequence, and trl does not keep which they were; set packing=False and "
    "eval_packing=False. padding_free=True also saves the padding, and can be recorded"
)
_UNNUMBERED = f"_prepare_dataset lost the column {ROW_KEY!r}, which numbers the rows; keep that column"
_REPLACED = (
    "the dataset was replaced after trl had dropped or shuffled rows, so its rows cannot be traced; "
    "change it before giving it to the trainer"
)


class Origins:
    """The datasets that a trainer of trl has prepared. For any other Trainer there are none."""

    def __init__(self) -> None:
        self.latest: Any = None
        self._known: list[tuple[Any, Origin | str | None]] = []  # a text says why there is no origin

    def of(self, dataset: Any, *, may_be_new: bool = False) -> Origin | None:
        """Nothing if the dataset's rows are the user's own.

        Args:
            may_be_new: Whether a dataset that trl has not prepared is to be expected, and is no replacement.

        Raises:
            DifficultyError: With the reason, if its rows cannot be traced.
        """
        is_any_moved = any(isinstance(each, Origin) and not each.is_in_place for _, each in self._known)
        otherwise = _REPLACED if is_any_moved and not may_be_new else None
        origin = self._find(dataset, _PACKED if is_packed(dataset) else otherwise)
        if isinstance(origin, str):
            raise DifficultyError(origin)
        return origin

    def given(self, dataset: Any) -> Any:
        """The dataset as the user gave it."""
        return origin.given if isinstance(origin := self._find(dataset), Origin) else dataset

    def _find(self, dataset: Any, otherwise: str | None = None) -> Origin | str | None:
        return next((origin for prepared, origin in self._known if prepared is dataset), otherwise)

    @contextmanager
    def tracing(self, trainer: Any) -> Iterator[None]:
        """Follow the rows through every preparation that trl makes inside the block."""
        wrappers: dict[str, Callable[..., Any]] = {
            "_prepare_dataset": partial(self._prepare, trainer),
            "_precompute_ref_logps": self._extend,
        }
        with ExitStack() as stack:
            if trl_trainer(trainer) in ("SFTTrainer", "DPOTrainer", "RewardTrainer"):
                for method, wrapper in wrappers.items():
                    if hasattr(trainer, method) and method not in vars(trainer):  # `evaluate` calls itself
                        stack.enter_context(wrapping(trainer, method, wrapper))
            yield

    def _note(self, prepared: Any, origin: Origin | str | None) -> Any:
        self._known.append((prepared, origin))
        self.latest = prepared
        return prepared

    def _extend(self, add_columns: Callable[..., Any], dataset: Any, *args: Any, **kwargs: Any) -> Any:
        return self._note(add_columns(dataset, *args, **kwargs), self._find(dataset))

    def _prepare(self, trainer: Any, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        options = _by_name(trainer, *args, **kwargs)
        dataset = options["dataset"]

        def prepare(**changes: Any) -> Any:
            return original(*(options | changes).values())

        earlier = self._find(dataset, _PACKED if is_packed(dataset) else None)
        if options.get("packing") or is_stream(dataset) or isinstance(earlier, str):
            return self._note(prepare(), _PACKED if options.get("packing") else earlier)
        earlier = earlier or Origin(dataset, np.arange(len(dataset)), np.empty(0, np.int64))
        if formatting := options.get("formatting_func"):
            options["formatting_func"] = partial(_without_number, formatting)
        numbered = dataset.add_column(ROW_KEY, np.arange(len(dataset)))
        prepared = prepare(dataset=numbered)
        if ROW_KEY not in prepared.column_names:
            return self._note(prepared, _UNNUMBERED)
        cut = earlier.positions[_cut_rows(numbered, prepared, prepare, options["args"])]
        origin = Origin(earlier.given, earlier.positions[_numbers(prepared)], np.union1d(earlier.cut, cut))
        return self._note(prepared.remove_columns(ROW_KEY), origin)


def _by_name(trainer: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """The arguments of `_prepare_dataset` in order, by trl's names for them, whatever a subclass calls them."""
    own = _trl_class(trainer)
    return dict(inspect.signature(partial(own._prepare_dataset, trainer)).bind(*args, **kwargs).arguments)


def _without_number(formatting: Callable[[Any], Any], row: Mapping[str, Any]) -> Any:
    return formatting({key: row[key] for key in row if key != ROW_KEY})


def _numbers(prepared: Any) -> NDArray[np.int64]:
    return np.asarray(prepared.select_columns(ROW_KEY).with_format("arrow")[:][ROW_KEY], np.int64)


def _lengths(dataset: Any, name: str) -> NDArray[np.int64]:
    parts = dataset.select_columns(name).with_format("arrow").iter(2**12)
    return np.concatenate([np.empty(0, np.int64), *(pc.list_value_length(part[name]) for part in parts)])


def _cut_rows(numbered: Any, prepared: Any, prepare: Callable[..., Any], args: Any) -> NDArray[np.int64]:
    limit, columns, rows = args.max_length, set(prepared.column_names), _numbers(prepared)
    if limit is not None and {"prompt_ids", "chosen_ids", "rejected_ids"} <= columns:  # DPO cuts as it collates
        longer = np.maximum(_lengths(prepared, "chosen_ids"), _lengths(prepared, "rejected_ids"))
        return rows[_lengths(prepared, "prompt_ids") + longer > limit]
    if limit is None or not {"input_ids", "labels"} <= columns:
        return rows[:0]
    if not len(full := rows[_lengths(prepared, "input_ids") == limit]):
        return full
    # SFT keeps no trace of cutting, so the rows that fill the limit are prepared again without one.
    unlimited = copy.copy(args)
    unlimited.max_length = None
    whole = prepare(dataset=numbered.select(full), args=unlimited)
    return _numbers(whole)[_lengths(whole, "input_ids") > limit]
