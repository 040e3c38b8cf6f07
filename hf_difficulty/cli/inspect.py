from typing import TYPE_CHECKING, Any

from .._terminal import plain_console
from ..data import DataOptions
from ._options import AsJson, Data, EvalData, with_options
from ._summary import print_json, print_list, print_table

if TYPE_CHECKING:
    from ..data import LabelledData

_MOST_CLASSES_SHOWN = 12
_BAR_WIDTH = 16


@with_options(DataOptions)
def command(
    data: Data,
    evaluation: EvalData = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Show how DATA is read, without training: its columns, its classes and every assumption."""
    from ..data import read_splits

    train, held_out = read_splits(data, evaluation, DataOptions(**options))
    if as_json:
        facts = describe(train) | ({} if held_out is None else {"evaluation": describe(held_out)})
        print_json(facts)
        return

    for each in filter(None, (train, held_out)):
        _show(describe(each))


def describe(data: "LabelledData") -> dict[str, Any]:
    """What was read, ready for JSON. Columns have the source's own names."""
    from ..data import named_labels

    counts, label = data.class_counts(), [*data.class_names, None][data.labels[0]]
    numbers = None
    if data.annotations is not None:
        label = named_labels(data.annotations["label"][:1], data.class_names)[0].as_py()
        counts, numbers = _spread_of_labels(data)
    first: dict[str, Any] = data.inputs.slice(0, 1).to_pylist()[0]
    if data.image_column:
        first = {data.image_column: first[data.image_column]["path"]}
    facts: dict[str, Any] = {
        "source": data.source,
        "format": data.format,
        "task": data.modality if data.annotations is None else data.task,
        "rows": len(data),
        "text_columns": list(data.options.text),
        "choice_columns": list(data.options.choices),
        "image_column": data.options.image,
        "label_column": data.label_column,
        "id_column": data.options.id,
        "classes": dict(zip(data.class_names, counts.tolist(), strict=False)),
        **({"numbers": numbers} if numbers else {}),
        "unlabelled": int((data.labels < 0).sum()),
        "votes": None,
        "first_row": {"inputs": list(first.values()), "label": label},
        "fingerprint": data.fingerprint,
        "notes": list(data.notes),
    }
    if data.votes is not None:
        totals = data.votes.sum(axis=1).round()
        facts["votes"] = {
            "columns": list(data.options.votes),
            "rows": int((totals > 0).sum()),
            "total": int(totals.sum()),
            "annotators": len(data.judgements.annotator_names) if data.judgements else None,
            "rankings": data.rankings is not None,
        }
    if data.annotations is not None and "ratings" in data.annotations.column_names:
        ratings, offsets = data.flat("ratings")
        n_rated = int((offsets[1:] > offsets[:-1]).sum())
        facts["votes"] = {"columns": list(data.options.votes), "rows": n_rated, "total": len(ratings)}
        facts["votes"] |= {"annotators": None, "rankings": False}
    return facts


def _spread_of_labels(data: "LabelledData") -> tuple[Any, dict[str, float] | None]:
    """How often each class or tag occurs; or else the range of the numbers."""
    import numpy as np

    from ..data import is_list

    assert data.annotations is not None
    if "turns" in data.annotations.column_names:
        return np.empty(0), None
    if is_list(labels := data.annotations["label"]):
        return np.bincount(data.flat()[0], minlength=len(data.class_names)), None
    known = labels.drop_null().to_numpy()
    figures: dict[str, Any] = {"lowest": np.min, "median": np.median, "highest": np.max}
    return np.empty(0), {
        name: float(figure(known)) for name, figure in figures.items() if len(known) and known.dtype.kind == "f"
    }


def _show(facts: dict[str, Any]) -> None:
    from ..data import label_from_votes

    title = _on_one_line(f"{facts['source']}: {facts['rows']:,} rows, {facts['task'].replace('_', ' ')}")
    has_answers = facts["task"] in ("completion", "preference")
    lines = [
        ("Format", facts["format"]),
        ("Text", ", ".join(facts["text_columns"])),
        ("Choices", ", ".join(facts["choice_columns"])),
        ("Image", facts["image_column"]),
        (
            "Answers" if has_answers else "Label",
            facts["label_column"] or (label_from_votes(facts["task"]) if facts["votes"] else "none"),
        ),
        ("Id", facts["id_column"]),
        ("Votes", facts["votes"] and _votes_in_words(facts["votes"])),
        ("First row", " | ".join(_shortened(text or "") for text in facts["first_row"]["inputs"])),
        ("Its label", not has_answers and _label_in_words(facts["first_row"]["label"])),
        ("Numbers", ", ".join(f"{name} {value:g}" for name, value in facts.get("numbers", {}).items())),
    ]
    print_table(title, "<<", ((role, _on_one_line(value)) for role, value in lines if value))
    block = "#" if plain_console().options.ascii_only else "█"
    if facts["classes"]:
        print_table(f"{len(facts['classes']):,} classes", "<>><", _class_lines(facts, block))
    if facts["notes"]:
        print_list("Notes", map(_on_one_line, facts["notes"]))


def _class_lines(facts: dict[str, Any], block: str) -> list[tuple[str, ...]]:
    """Every class in order, or the largest and the smallest of many."""
    counts, largest = list(facts["classes"].items()), max(facts["classes"].values())
    total = max(sum(facts["classes"].values()), 1) if facts["task"] == "tokens" else facts["rows"]

    def line(name: str, count: int) -> tuple[str, ...]:
        bar = block * min(_BAR_WIDTH, round(_BAR_WIDTH * count / max(largest, 1)))
        return _on_one_line(name), f"{count:,}", f"{count / total:.1%}", bar

    if len(counts) <= _MOST_CLASSES_SHOWN:
        lines = [line(*each) for each in counts]
    else:
        counts.sort(key=lambda each: -each[1])
        lines = [line(*each) for each in (*counts[:5], *counts[-5:])]
        lines.insert(5, (f"({len(counts) - 10:,} more; --json lists all)",))
    return lines + [line("(unlabelled)", facts["unlabelled"])] * bool(facts["unlabelled"])


def _label_in_words(label: Any) -> str:
    return (
        "none"
        if label is None
        else _shortened(", ".join(label) or "no class")
        if isinstance(label, list)
        else str(label)
    )


def _votes_in_words(votes: dict[str, Any]) -> str:
    people = f" by {votes['annotators']:,} annotators" if votes["annotators"] else ""
    return f"{votes['total']:,} {'rankings' if votes['rankings'] else 'votes'}{people} on {votes['rows']:,} rows"


def _shortened(text: str) -> str:
    return text if len(text) <= 120 else f"{text[:117]}..."


def _on_one_line(text: str) -> str:
    return text.replace("\n", " ")
