"""From an audit to a grown dataset with its card."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow.parquet as pq

from ..._files import move_aside, public_name, write_atomically
from ..._flags import group_options
from ..._progress import Reporter
from ...errors import DifficultyError
from ...models import TrainOptions
from ...report import Card
from ..results import StudyResult, check_study_folder, render_study, save_study
from .anchors import find_anchors
from .audited import AuditedRun, open_run
from .candidates import Candidates
from .figures import Comparison
from .filters import filter_outputs
from .findings import findings
from .generation import generate
from .merging import log_reviewed, merge_reviews
from .options import CompareOptions, GeneratorOptions, GrowOptions
from .prompts import read_template, write_prompts
from .ranking import rank_candidates
from .reviews import SHEET, read_sheet, write_sheet

if TYPE_CHECKING:
    from datasets import Dataset

NAME = "grow"
_JOURNAL = "outputs.jsonl"


class GrowStudy(StudyResult):
    """What `grow_dataset` made."""

    def __init__(self, summary: dict[str, Any], dataset: "Dataset") -> None:
        super().__init__(summary)
        self._dataset = dataset

    def __repr__(self) -> str:
        review = self._summary["review"]
        return f"GrowStudy({review['rows']:,} rows, {review['rows'] - review['reviewed']:,} of them model-labelled)"

    def dataset(self) -> "Dataset":
        """The grown rows, each with its anchor and generator, and whether a person reviewed it."""
        return self._dataset


def grow_dataset(
    audit: str | PathLike[str],
    *,
    out: str | PathLike[str],
    merge: bool = False,
    review: Any = (),
    quiet: bool = False,
    **options: Any,
) -> GrowStudy:
    """Have a language model write rows like an audit's ambiguous ones: the `grow` command, from Python.

    Args:
        audit: The folder of an audit that kept its checkpoints.
        out: Where to keep the outputs, the candidates, the reviews and the dataset.
        merge: Generate nothing, and make the dataset from the candidates that `out` already holds.
        review: Reviewers' files. By default `candidates.csv` and those in `reviews/`.
        quiet: Print no notes and no progress, except that rows are about to be sent to an endpoint.
        **options: The command's flags, as `generator="Qwen/Qwen3-8B"`, `anchors=500` or `compare=True`.

    Returns:
        An object with `summary` (a dict) and `dataset()`.
    """
    groups = GrowOptions, GeneratorOptions, CompareOptions, TrainOptions
    growing, generating, comparing, training = group_options(options, groups)
    out = Path(out).expanduser()
    check_study_folder(out, NAME)
    run = open_run(audit)
    earlier = Candidates.open(out) if merge else Candidates.earlier(out)
    if earlier and earlier.origin["data"]["fingerprint"] != run.train.fingerprint:
        raise DifficultyError(f"The candidates in {out} were grown from other data; give --out another folder.")
    comparison = Comparison(run, training, comparing, Reporter(quiet=quiet)) if comparing.compare else None
    candidates = earlier if earlier and merge else _grow(run, out, growing, generating, training.seed, quiet)
    if candidates != earlier or not (out / SHEET).exists():
        _replace_candidates(out, candidates, earlier)
    dataset, reviewed = merge_reviews(out, review, seed=training.seed)
    log_reviewed(run.folder, dataset, candidates)
    figures = {**candidates.origin, "columns": candidates.columns, "review": reviewed, "comparison": None}
    summary = _save(out, figures, dataset)
    if comparison:
        summary = _save(out, figures | {"comparison": comparison.figures(dataset, out / "runs")}, dataset)
    return GrowStudy(summary, dataset)


def _grow(
    run: AuditedRun, out: Path, options: GrowOptions, generating: GeneratorOptions, seed: int, quiet: bool
) -> Candidates:
    columns = list(run.train.text_columns)
    template = read_template(options.template, columns, run.train.class_names, options.neighbours + 1)
    anchors = find_anchors(run, anchors=options.anchors, neighbours=options.neighbours, seed=seed, quiet=quiet)
    prompts = write_prompts(anchors, template=template)
    outputs = generate(prompts, journal=out / _JOURNAL, seed=seed, quiet=quiet, **asdict(generating))
    filtered, counts = filter_outputs(outputs, run)
    stages = {"anchors": len(anchors), "generated": len(outputs), **counts}
    if not filtered:
        raise DifficultyError(
            f"No output became a candidate ({', '.join(f'{name}: {count}' for name, count in stages.items())}); "
            f"read {out / _JOURNAL}, and try another --generator, --template or --max-new-tokens."
        )
    kept = rank_candidates(filtered, run, fraction=options.fraction, quiet=quiet)
    origin = {
        "data": {"source": run.train.source, "fingerprint": run.train.fingerprint},
        "model": public_name(run.model),
        "checkpoints": len(run.checkpoints()),
        "generator": public_name(generating.generator),
        **{name: getattr(generating, name) for name in ("samples", "temperature", "top_p", "max_new_tokens")},
        "seed": seed,
        "stages": stages | {"most variable": len(kept)},
    }
    return Candidates(columns, run.train.class_names, kept, origin)


def _replace_candidates(out: Path, candidates: Candidates, earlier: Candidates | None) -> None:
    """The sheet may hold a person's work: its decisions go into the new one, and the file itself is kept."""
    sheet = out / SHEET
    decisions = read_sheet(sheet, earlier) if earlier and sheet.exists() else {}
    move_aside(sheet)
    write_sheet(sheet, candidates, decisions)
    candidates.save(out)


def _save(out: Path, figures: dict[str, Any], dataset: "Dataset") -> dict[str, Any]:
    summary = save_study(out, NAME, {"findings": findings(figures), **figures}, is_card=False)
    folder = out / "dataset"
    folder.mkdir(exist_ok=True)
    pq.write_table(dataset.data.table, folder / "train.parquet")
    metadata = {
        "pretty_name": f"Rows grown from {summary['data']['source']}",
        "task_categories": ["text-classification"],
        "language_creators": ["machine-generated"],
        "tags": ["hf_difficulty", "synthetic"],
        "configs": [{"config_name": "default", "data_files": [{"split": "train", "path": "train.parquet"}]}],
    }
    body = render_study(NAME, summary=summary, is_card=True)
    write_atomically(folder / "README.md", str(Card.of(metadata, f"\n{body}")))
    return summary
