"""The dataset card: `README.md` of an audit folder."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from .._files import file_stems
from ..audit import FITS, AuditTables
from ..review import review_table, splits_by_source
from ..tasks import CLASS_LOGITS, MEANINGS, VERDICTS, verdict_counts
from .front_matter import Card
from .markdown import Raw, render_markdown

_EXAMPLES, _CLASSES_SHOWN = 10, 20


def loading_example(call: str = 'load_dataset("path/to/this/folder")') -> str:
    return f"To load the scores:\n\n```python\nfrom datasets import load_dataset\n\nscores = {call}\n```"


def render_card(audit: AuditTables, pictures: Sequence[str]) -> str:
    """The whole card, with the metadata that lets `load_dataset` read the folder."""
    title = audit._title
    metadata = {"pretty_name": title, "tags": ["hf_difficulty", "data-quality"], "configs": [dataset_config(audit)]}
    return str(Card.of(metadata, f"\n{render_body(audit, pictures, title=title)}"))


def dataset_config(audit: AuditTables, name: str = "default", prefix: str = "") -> dict[str, Any]:
    """The card's entry for the score files, which lie under `prefix`."""
    stems = file_stems(audit.splits).values()
    return {
        "config_name": name,
        "data_files": [{"split": stem, "path": f"{prefix}scores/{stem}.parquet"} for stem in stems],
    }


def render_body(audit: AuditTables, pictures: Sequence[str], *, title: str, prefix: str = "", level: int = 1) -> str:
    """The card's text, with its title at heading `level` and its pictures under `prefix`."""
    summary, stems = audit.summary, file_stems(audit.splits)
    by_class = _by_class(audit) if audit._task.outputs == CLASS_LOGITS else []
    examples = review_table(audit)[:_EXAMPLES].to_pylist() if audit.text_columns else []
    counts = [verdict_counts(each) for each in summary["splits"].values()]
    verdicts = {name: [each[name] for each in counts] for name in MEANINGS}
    return render_markdown(
        "hf_difficulty.report",
        "templates/card.md.jinja",
        title=title,
        heading=Raw("#" * level),
        summary=summary,
        is_scan=audit._is_scan,
        task=audit.task,
        fits=FITS,
        parts=_by_part(summary),
        held_out=summary["splits"].get(summary["held_out_split"]),
        verdicts={name: counts for name, counts in verdicts.items() if any(counts) or name == "mislabelled"},
        with_votes={name: each["votes"] for name, each in summary["splits"].items() if "votes" in each},
        meanings=MEANINGS,
        pictures={name: Raw(f"{prefix}{name}.png") for name in pictures},
        examples=[
            {**row, "text": " / ".join(filter(None, map(row.get, audit.text_columns)))}
            for row in examples
            if row["verdict"] == "mislabelled"
        ],
        columns=audit._columns,
        classes=by_class[:_CLASSES_SHOWN],
        n_other_classes=len(by_class[_CLASSES_SHOWN:]),
        licences={
            each["source"]: each["licence"] for each in summary["provenance"]["data"].values() if "licence" in each
        },
        loading=Raw(loading_example()),
        own_splits=Raw(json.dumps([stems[split] for split in splits_by_source(audit)[0]])),
    )


def _by_class(audit: AuditTables) -> list[dict[str, Any]]:
    """The classes with the largest share of mislabelled rows first."""
    table = pa.concat_tables(audit._table(split).select(["label", "verdict"]) for split in audit.splits)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for each in table.group_by(["label", "verdict"], use_threads=False).aggregate([([], "count_all")]).to_pylist():
        if each["label"] is not None:
            counts[each["label"]][each["verdict"]] = each["count_all"]
    lines = [
        {"name": name, "rows": each.total(), **{key: each[key] for key in VERDICTS}} for name, each in counts.items()
    ]
    return sorted(lines, key=lambda each: (-each["mislabelled"] / each["rows"], each["name"]))


def _by_part(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """The classes of multi-label data, or the types of entity. Counts are of all splits, and F1 of the held-out one."""
    lines: dict[str, Counter[str]] = defaultdict(Counter)
    for figures in summary["splits"].values():
        for name, each in figures.get("by_class", {}).items():
            lines[name].update({key: count for key, count in each.items() if key != "f1"})
    held_out = summary["splits"].get(summary["held_out_split"], {}).get("by_class", {})
    order = sorted(lines, key=lambda name: (-lines[name]["missing"] - lines[name]["spurious"], -lines[name].total()))
    return [{"name": name, **lines[name], "f1": held_out.get(name, {}).get("f1")} for name in order[:_CLASSES_SHOWN]]
