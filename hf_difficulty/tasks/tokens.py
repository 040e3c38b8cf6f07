"""Token classification: each word of a row has one tag, and the model gives a logit for each tag."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .. import measures
from .._wording import counted, listed
from ..data import (
    MAX_TAGS,
    TOKENS,
    Column,
    LabelledData,
    Scheme,
    flat_lists,
    lists_of,
    name_column,
    parse_list,
    to_integers,
    whole,
)
from ..measures import at_labels, ranges, reduce_rows
from ..recording import StoredLabels, hard_labels, row_chunks, zeros
from ._evidence import Evidence, SplitScores
from ._learning import beats_frequencies, store
from ._margins import MarginTask, in_chunks
from ._task import WORD_LOGITS, Seen, Task
from .classification import class_finder, final_scores

_UNKNOWN = "?"


@dataclass(frozen=True)
class Tagging:
    """The tags' scheme, and how common each tag is in the first split."""

    scheme: Scheme
    frequencies: NDArray[np.float64]


class Tokens(MarginTask):
    rank, name, outputs = 30, TOKENS, WORD_LOGITS
    auto_models: ClassVar = {"text": "AutoModelForTokenClassification"}
    other = "other tags"

    def claim(self, seen: Seen) -> Task | None:
        fits = len(seen.shape) == 3 and seen.labels.shape[1:] == seen.shape[1:2] and 2 <= seen.shape[2] <= MAX_TAGS
        return self if fits else None

    def stored_labels(self, labels: NDArray[Any], n_outputs: int, rows: NDArray[np.int64]) -> StoredLabels:
        return hard_labels(labels, n_outputs, rows=rows), None

    def labels_of(self, data: LabelledData) -> NDArray[Any]:
        assert data.annotations is not None
        return _given_tags(data.annotations, word_offsets(data)).astype(np.int64)

    def margins(self, outputs: Any, recorded: SplitScores, offsets: Any, fitted: Any) -> NDArray[Any]:
        """That of the row's weakest word."""

        def of_words(block: NDArray[Any], words: slice) -> NDArray[np.float32]:
            labels = recorded.judged_labels[words]
            rivals = measures.without_labels(block, labels)
            return np.where(labels[:, None] >= 0, at_labels(block, labels) - rivals.max(axis=2), np.nan)

        return reduce_rows(np.fmin, in_chunks(outputs, of_words), offsets)

    def score(self, evidence: Evidence) -> None:
        labels = evidence.splits[0].recorded.columns["label"]
        frequencies = measures.label_frequencies(labels, len(evidence.classes), smoothing=1)
        evidence.fitted = Tagging(Scheme.of(evidence.classes, labels), frequencies)
        super().score(evidence)

    def describe(self, evidence: Evidence, split: SplitScores) -> None:
        words, offsets, tagging = split.recorded, split.offsets, evidence.fitted
        words.columns["predicted"] = zeros((len(words.logits),), np.int32)
        for part in row_chunks(words.logits.shape):
            found = final_scores(
                words.logits[part], words.has_logits[part], words.judged_labels[part], tagging.frequencies
            )
            store(
                words, part, **{name: found[name] for name in ("predicted", "predicted_probability", "entropy", "pvi")}
            )
        tags, bounds = _all_words(split)
        words.columns["given"], pvi = tags[ranges(bounds[:-1], np.diff(offsets))], words.columns["pvi"]
        split.columns.update(
            tags=lists_of(pa.array(tags), np.diff(bounds)),
            pvi=measures.ratio(*(reduce_rows(np.add, x, offsets) for x in (np.nan_to_num(pvi), 1.0 - np.isnan(pvi)))),
            entropy=reduce_rows(np.fmax, words.columns["entropy"], offsets),
            predicted_probability=reduce_rows(np.fmin, words.columns["predicted_probability"], offsets),
            label_key=_keys(tags + 2, bounds),
            near_label_key=_keys_of_entities(tagging.scheme, tags, bounds),
        )
        split.columns["pvi"] = split.columns["pvi"].astype(np.float32)
        split.columns["given"] = tags_column(
            split, words.columns["given"], evidence.classes, split.columns["label"] < 0
        )
        split.columns["prediction"] = tags_column(
            split, words.columns["predicted"], evidence.classes, ~split.has_logits
        )

    def shows_learning(self, evidence: Evidence, split: SplitScores) -> bool:
        return beats_frequencies(split.recorded, evidence.fitted.frequencies, np.ones(len(evidence.classes), bool))

    def judge(self, evidence: Evidence, split: SplitScores) -> None:
        """A row's set size is that of its most doubtful word."""
        sizes = split.recorded.columns["set_size"]
        largest = reduce_rows(np.maximum, np.where(sizes == 0, MAX_TAGS + 1, sizes), split.offsets, -1)
        split.columns["set_size"] = np.where(largest > MAX_TAGS, 0, largest).astype(np.int32)
        super().judge(evidence, split)

    def spell(self, labels: Column) -> Column:
        lists = whole(labels)
        tags = pc.replace_substring(pc.list_flatten(lists), " ", "\xa0").fill_null(_UNKNOWN)
        lengths = to_integers(pc.list_value_length(lists), null=0)
        return pc.binary_join(lists_of(tags, lengths, np.asarray(lists.is_null())), " ")

    def read_spelled(self, spelled: str) -> Any:
        return [None if tag == _UNKNOWN else tag.replace("\xa0", " ") for tag in spelled.split(" ")]

    def label_finder(
        self, classes: Sequence[str], spellings: Mapping[str, str], reserved: Collection[str]
    ) -> Callable[[str], str | None]:
        find_class, scheme = class_finder(classes, spellings, reserved), Scheme.of(classes)

        def find_tag(tag: str) -> str | None:
            return find_class(tag) or (tag if scheme.is_tag(tag) or tag == _UNKNOWN else None)

        def find(cell: str) -> str | None:
            parts = parse_list(cell) or self.read_spelled(" ".join(filter(None, cell.replace("\n", " ").split(" "))))
            tags = [find_tag(_UNKNOWN if part is None else str(part)) for part in parts]
            return None if None in tags else " ".join(map(_spelled, tags))

        return find

    def describe_label(self, classes: Sequence[str]) -> tuple[str, str]:
        return "a list of tags", f"one of {listed(classes)} for each word, with spaces between them"

    def misfit(self, label: str, row: Mapping[str, Any]) -> str | None:
        given = row.get("label") or row.get("predicted")
        n_tags, n_words = (len(each.split(" ")) for each in (label, given or label))
        return None if n_tags == n_words else f"{counted(n_tags, 'tag')} for {counted(n_words, 'word')}"


def word_offsets(data: LabelledData) -> NDArray[np.int64]:
    return data.flat("bounds")[1] // 2


def tags_column(
    split: SplitScores, tags: NDArray[np.integer], classes: Sequence[str], is_missing: NDArray[np.bool_]
) -> pa.Array:
    """Tags of the recorded words as lists of names. Words that were cut off keep their own."""
    given, bounds = flat_lists(split.columns["tags"])
    every, lengths = np.array(given), np.diff(bounds)
    places = ranges(bounds[:-1], np.diff(split.offsets))
    every[places[tags >= 0]] = tags[tags >= 0]
    return lists_of(name_column(every[np.repeat(~is_missing, lengths)], classes), lengths * ~is_missing, is_missing)


def _all_words(split: SplitScores) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The tags of all words, also of those that were not recorded, and the rows' offsets among them."""
    labels, table = split.recorded.columns["label"], split.given.annotations
    if table is None:
        return labels.astype(np.int32), split.offsets
    offsets = flat_lists(table["bounds"])[1] // 2
    if "label" in table.column_names:
        return _given_tags(table, offsets), offsets
    tags = np.full(offsets[-1], -1, np.int32)
    tags[ranges(offsets[:-1], np.diff(split.offsets))] = labels
    return tags, offsets


def _given_tags(annotations: pa.Table, offsets: NDArray[np.int64]) -> NDArray[np.int32]:
    """One for each word, and -1 for the words of an unlabelled row."""
    tags, labels = np.full(offsets[-1], -1, np.int32), annotations["label"]
    tags[np.repeat(np.asarray(labels.is_valid()), np.diff(offsets))] = flat_lists(labels)[0]
    return tags


def _spelled(tag: str | None) -> str:
    return _UNKNOWN if tag is None else tag.replace(" ", "\xa0")


def _keys(values: NDArray[np.integer], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """A number for each row that differs, but for chance, where its values or their order do."""
    places = measures.places_within(np.diff(offsets))
    weights = np.random.default_rng(0).integers(2**20, size=np.diff(offsets).max(initial=0))
    return reduce_rows(np.add, values * weights[places], offsets, 0)


def _keys_of_entities(scheme: Scheme, tags: NDArray[np.integer], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Near copies may differ in length, so only their entities' types are compared."""
    starts, _, types = scheme.spans(tags, offsets).T
    return _keys(types + 1, np.searchsorted(starts, offsets)) * (scheme.name != "plain")
