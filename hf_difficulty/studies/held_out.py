"""The rows on which a study measures its models, in and out of domain."""

from dataclasses import replace

from .._progress import Reporter
from ..data import DataOptions, LabelledData, read_evaluation
from ..errors import DifficultyError
from .repeats import Figures, OodOptions


def read_held_out(
    train: LabelledData, evaluation: LabelledData, reading: DataOptions, options: OodOptions, reporter: Reporter
) -> dict[str, LabelledData]:
    """The splits `eval`, `ood`, `ood_2` and so on, each with only the rows that a model could get right."""
    reading = replace(
        reading.for_evaluation(), eval_text=options.ood_text, eval_label=options.ood_label, eval_split=options.ood_split
    )
    splits = {"eval": evaluation}
    for number, source in enumerate(options.ood, 1):
        try:
            _, data = read_evaluation(source, train, reading)
        except DifficultyError as error:
            raise DifficultyError(_with_ood_flags(str(error))) from None
        reporter.note(f"{data.source}: {len(data):,} rows out of domain.")
        for note in data.notes:
            reporter.note(f"  {_with_ood_flags(note)}")
        splits["ood" if number == 1 else f"ood_{number}"] = data
    return {name: _measurable(data, train.class_names, reporter) for name, data in splits.items()}


def describe_splits(splits: dict[str, LabelledData]) -> Figures:
    return {name: {"source": data.source, "rows": len(data)} for name, data in splits.items()}


def _with_ood_flags(message: str) -> str:
    for role in ("text", "label", "split"):
        message = message.replace(f"--eval-{role}", f"--ood-{role}")
    return message


def _measurable(data: LabelledData, class_names: list[str], reporter: Reporter) -> LabelledData:
    kept = data.take((data.labels >= 0) & (data.labels < len(class_names)))
    if len(kept) < 2:
        raise DifficultyError(f"{data.source} has too few rows with a label of the training data; check its labels.")
    if len(kept) < len(data):
        reporter.note(f"Leaving out {len(data) - len(kept):,} rows of {data.source} with no label that is trained.")
    votes = None if kept.votes is None else kept.votes[:, : len(class_names)]
    return replace(kept, class_names=class_names, votes=votes, judgements=None, rankings=None)
