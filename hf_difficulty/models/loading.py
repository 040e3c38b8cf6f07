"""Loading a pretrained model: with a new head for the data, or as it was trained."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from .._wording import first_line
from ..data import CLASSIFICATION, COMPLETION, MULTI_LABEL, REGRESSION, TOKENS, LabelledData
from ..errors import DifficultyError
from ..tasks import find_task
from .encoding import Pretrained, collate_images
from .heads import prepare_head
from .options import TrainOptions


def load_pretrained(
    data: LabelledData, options: TrainOptions, *, as_trained: bool = False, flag: str = "--model"
) -> Pretrained:
    """Load the chosen model with a new head for the data's classes, or `as_trained` with its own head and names."""
    name, task = options.model_for(data.modality, data.task), find_task(data.task)
    head = {} if as_trained else {**task.head(data.class_names), "ignore_mismatched_sizes": True}
    with loading(name, flag):
        model, report = getattr(transformers, task.auto_models[data.modality]).from_pretrained(
            name, **head, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
        if not as_trained and Path(name).is_dir():
            for weights in model.parameters():  # they may be mapped from the folder that the trained model replaces
                weights.data = weights.data.clone()
        if as_trained and report["missing_keys"]:
            raise ValueError(f"it has no trained weights for {min(report['missing_keys'])}")
        scale = None if as_trained else prepare_head(model, data)
        if data.modality == "image":
            processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
            return Pretrained(
                name, model, processor, partial(collate_images, processor), options.max_length, data.task, scale
            )
        tokenizer, max_length = load_tokenizer(name, model.config, options.max_length)

    is_pair = len(data.text_columns) + bool(data.choice_columns) > 1
    if max_length < (fewest := tokenizer.num_special_tokens_to_add(pair=is_pair) + 1 + is_pair):
        raise DifficultyError(f"--max-length is {max_length}, which leaves no room for text; give {fewest} or more.")
    kinds = {TOKENS: "ForTokenClassification", COMPLETION: "ForSeq2Seq"}
    kind = kinds.get(data.task, "ForMultipleChoice" if data.choice_columns else "WithPadding")
    return Pretrained(
        name, model, tokenizer, getattr(transformers, f"DataCollator{kind}")(tokenizer), max_length, data.task, scale
    )


def trained_task(name: str) -> tuple[str, list[str] | None]:
    """A model's task, and its names for its outputs in their order. None for multiple choice and regression."""
    with quiet_transformers(), loading(name, "--classifier"):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        architecture, names = (
            (config.architectures or [""])[0],
            [str(config.id2label[x]) for x in range(config.num_labels)],
        )
        if architecture.endswith("ForMultipleChoice"):
            return CLASSIFICATION, None
        if config.num_labels == 1:
            return REGRESSION, None
        if config.problem_type == "regression":
            raise ValueError("it gives several numbers for each row")
    is_multi_label = config.problem_type == "multi_label_classification"
    return TOKENS if "ForToken" in architecture else MULTI_LABEL if is_multi_label else CLASSIFICATION, names


def load_tokenizer(name: str, config: Any, max_length: int) -> tuple[Any, int]:
    """A tokenizer that can pad, and as much of `max_length` as the model has positions for."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    config.pad_token_id = tokenizer.pad_token_id
    # RoBERTa's kind reserves two positions.
    positions = getattr(config, "max_position_embeddings", None) or max_length + 2
    return tokenizer, min(max_length, tokenizer.model_max_length, positions - 2)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide the loading report: that the head is new is the point here, not a fault."""
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def loading(name: str, flag: str = "--model") -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SafetensorError, UnpicklingError) as error:
        cause = first_line(error)
        if isinstance(error, UnpicklingError):  # torch reads only tensors, and its message advises against that
            cause = "its checkpoint is damaged, or holds more than weights"
        raise DifficultyError(
            f"The model {name!r} did not load ({cause}). Give {flag} a Hub id or a folder that suits the task."
        ) from error


def files_of(name: str) -> list[tuple[Path, int, int]]:
    """What changes whenever a model does, be it from the Hub or a folder, once it is on disk."""
    folder = Path(transformers.utils.cached_file(name, "config.json")).parent
    return [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(folder.glob("*.*"))]
