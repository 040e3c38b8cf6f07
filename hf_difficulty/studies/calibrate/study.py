"""From a dataset to the way of training that makes a model's confidence most trustworthy."""

from dataclasses import asdict
from os import PathLike
from typing import Any

from ... import measures
from ..._files import plain
from ..._flags import group_options
from ..._progress import Reporter
from ...data import DataOptions
from ...measures import RiskCoverage
from ...models import TrainOptions
from ...pipeline import read_for_training
from ..held_out import describe_splits, read_held_out
from ..repeats import Figures
from ..results import StudyResult, save_study, study_folder
from ..runs import Runs
from .figures import EVAL, MethodResult
from .findings import findings
from .methods import MethodRuns
from .options import NONE, CalibrationOptions
from .recommendation import Recommendation, recommend

NAME = "calibrate"

_THRESHOLD_LEVEL = 0.95


class CalibrationStudy(StudyResult):
    """What `compare_calibration` found."""

    def __repr__(self) -> str:
        errors = ", ".join(f"{name}: {method['ece']:.3f}" for name, method in self._summary["methods"].items())
        return f"CalibrationStudy(ECE of {errors})"


def compare_calibration(
    dataset: Any,
    eval_dataset: Any = None,
    *,
    out: str | PathLike[str] | None = None,
    quiet: bool = False,
    **options: Any,
) -> CalibrationStudy:
    """Train with each method and seed, with and without a temperature: the `calibrate` command, from Python.

    Args:
        dataset: A `Dataset`, a `DatasetDict`, a `DataFrame`, a file, a folder or a Hub id.
        eval_dataset: The rows to fit temperatures and measure on, in folds. By default the dataset's own validation
            split, or else a stratified tenth of its rows.
        out: Where to write the report, the chosen `model/` and the finished runs. Without it nothing stays on disk.
        quiet: Print no notes and no progress.
        **options: The command's flags, as `method=["mixup", "aum-mixup"]`, `seeds=5` or `ood=other_dataset`.

    Returns:
        An object with `summary`, a dict.
    """
    reading, training, wanted = group_options(options, (DataOptions, TrainOptions, CalibrationOptions))
    reporter = Reporter(quiet=quiet)
    with study_folder(out, NAME) as folder:
        splits = read_for_training(dataset, eval_dataset, reading, training.seed, reporter)
        train = splits["train"]
        held_out = read_held_out(train, splits[EVAL], reading, wanted, reporter)
        trainings = MethodRuns(train, training, wanted, Runs(folder / "runs", reporter))
        trials = {name: MethodResult(runs, held_out) for name, runs in trainings.run(held_out).items()}

        from .pictures import save_pictures
        from .saving import save_scaled_model

        recommendation = recommend(trials)
        choice = recommendation.choice
        temperature = trials[choice.method].temperatures[0] if choice.is_scaled else 1.0
        save_scaled_model(trials[choice.method].runs[0], temperature, held_out[EVAL], training, folder / "model")
        curves = {
            split: measures.risk_coverage(each.logits[0], each.data.labels, from_logits=True)
            for split, each in choice.predictions.items()
        }
        metadata = trials[NONE].runs[0].metadata
        figures = plain(
            {
                "recommendation": _recommended(recommendation),
                "saved_model": {
                    "method": choice.method,
                    "seed": trainings.seeds[0],
                    "temperature": temperature,
                    **_threshold(curves, wanted.target_accuracy),
                },
                "model": metadata["model"],
                "training": metadata["training"],
                "rows": len(train),
                "epochs": trainings.epochs,
                "seeds": trainings.seeds,
                "label_smoothing": wanted.label_smoothing,
                "mixup_alpha": wanted.mixup_alpha,
                "data": {name: data.provenance() for name, data in {"train": train, **held_out}.items()},
                "splits": describe_splits(held_out),
                "notes": [*sorted(trainings.notes), *_on_temperatures(trials)],
                "methods": {name: trial.figures(trials[NONE]) for name, trial in trials.items()},
            }
        )
        save_pictures(figures, curves, folder)
        return CalibrationStudy(save_study(folder, NAME, {"findings": findings(figures), **figures}))


def _recommended(recommendation: Recommendation) -> Figures | None:
    choice, ties = recommendation.choice, [tie.name for tie in recommendation.ties]
    return {"method": choice.method, "scaled": choice.is_scaled, "ties": ties} if recommendation.is_clear else None


def _threshold(curves: dict[str, RiskCoverage], accuracy: float) -> Figures:
    threshold = curves[EVAL].threshold_for(accuracy, level=_THRESHOLD_LEVEL).threshold
    points = {split: asdict(curve.at(threshold)) for split, curve in curves.items()}
    return {"target_accuracy": accuracy, "threshold": threshold, "at_threshold": points}


def _on_temperatures(trials: dict[str, MethodResult]) -> list[str]:
    if not (names := [name for name, trial in trials.items() if not trial.can_be_scaled]):
        return []
    return [
        f"The temperature of {', '.join(names)} ran to a bound, as it does if the held-out rows show no errors or the "
        "model learned nothing. Those scaled results were not considered."
    ]
