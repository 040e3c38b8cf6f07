"""Where a training method attaches to a Trainer. A Trainer without one gets none of this."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from accelerate.utils import extract_model_from_parallel
from transformers import DataCollatorForMultipleChoice

from ...errors import DifficultyError
from ...measures import warn
from ...recording import hard_labels
from ..batches import LABEL_KEYS, Batch, find_labels, has_own_loss
from ..method import TrainingMethod
from ..preparation import is_sharded
from ..processes import Processes, describe
from ..rows import ROW_KEY, UNKNOWN_ROW, Collator, is_stream
from ..scopes import wrapping
from ..storage import recording_folder
from . import losses
from .guides import AlternatingSampler, Guide, read_guide
from .mixing import LayerMixer

# Of the loss, the part that comes from mixed rows.
_MIXED_SHARE = {"aum-mixup": 0.2, "cartography-mixup": 0.05}


@dataclass(frozen=True)
class _Step:
    """One batch's rows, its random numbers, and a scope that lasts until its backward pass is done."""

    rows: torch.Tensor | None
    rng: np.random.Generator
    scope: ExitStack


class MethodHooks:
    """Gives the Trainer the loss of `method`.

    Its random numbers follow from the seed and the step alone. So dropout is as in plain training, and a resumed run
    mixes as an unbroken one does.
    """

    def __init__(self, trainer: Any, method: TrainingMethod) -> None:
        _check_trainer(trainer, method)
        self._trainer = trainer
        self._method = method
        self._processes = Processes(trainer.args.process_index, trainer.args.world_size)
        self._own_loss, trainer.compute_loss = trainer.compute_loss, self._compute_loss
        if isinstance(trainer.data_collator, DataCollatorForMultipleChoice):
            trainer.data_collator = _SoftLabelCollator(trainer.data_collator)
        self._guide: Guide | None = None
        self._step: _Step | None = None
        self._has_begun = self._has_sampler = False
        self._position = (-1, 0)  # the optimiser's step, and the batch within it

    @contextmanager
    def attached(self) -> Iterator[None]:
        """Surround one `train()`, once the recorder is attached: it tags each batch with its rows."""
        self._has_begun, self._has_sampler, self._position = False, False, (-1, 0)
        with ExitStack() as stack:
            stack.enter_context(wrapping(self._trainer, "training_step", self._training_step))
            if self._method._is_guided:
                self._guide = self._read_guide()
                stack.enter_context(wrapping(self._trainer, "_get_train_sampler", self._get_train_sampler))
            yield

    def _read_guide(self) -> Guide:
        trainer, method = self._trainer, self._method
        if is_stream(trainer.train_dataset):
            raise DifficultyError(f"{method.name} chooses the rows of each batch, so it needs a dataset, not a stream.")
        folder = recording_folder(trainer.difficulty, trainer.args.output_dir)
        guide = self._processes.on_main(lambda: read_guide(method, len(trainer.train_dataset), folder))
        if method.name == "aum-mixup" and guide.logits.shape[1] == 2 and self._processes.is_main:
            message = "With two classes all saliencies are alike, so aum-mixup pairs easy and hard rows at random."
            warn(message, stacklevel=5)
        return guide

    def _get_train_sampler(self, build: Callable[..., Any], *args: Any, **kwargs: Any) -> AlternatingSampler:
        assert self._guide is not None
        trainer, sampler = self._trainer, build(*args, **kwargs)
        if hasattr(sampler, "drop_last") or len(sampler) != len(self._guide.groups):
            raise DifficultyError(f"{self._method.name} needs a sampler that gives each row once; use the default.")
        self._has_sampler = True
        seed = trainer.args.seed if trainer.args.data_seed is None else trainer.args.data_seed
        return AlternatingSampler(sampler, self._guide.groups, lambda: (seed << 20) + int(trainer.state.epoch or 0))

    def _training_step(self, step: Callable[..., Any], model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        args, global_step = self._trainer.args, self._trainer.state.global_step
        self._position = (global_step, self._position[1] + 1 if self._position[0] == global_step else 0)
        rng = np.random.default_rng([args.seed, args.process_index, *self._position])
        try:
            with ExitStack() as scope:
                self._step = _Step(inputs.get(ROW_KEY), rng, scope)
                # Without a count of items, the Trainer takes the loss as a mean, and averages accumulated batches.
                return step(model, inputs, None)
        finally:
            self._step = None

    def _compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, **kwargs: Any) -> Any:
        labels = find_labels(inputs, self._trainer.label_names)
        if labels is None or (self._step is None and labels.ndim == 1):
            return self._own_loss(model, inputs, return_outputs=return_outputs, **kwargs)
        if self._step is None:  # Given soft labels, the model would turn itself into a multi-label one for good.
            outputs, logits, targets = self._forward(model, inputs, labels)
            loss = losses.cross_entropy(logits, targets)
        else:
            if not self._has_begun:
                self._processes.gather(lambda: self._begin(inputs, labels))
            loss, outputs = self._training_loss(self._step, model, inputs, labels)
        return (loss, outputs) if return_outputs else loss

    def _forward(self, model: Any, inputs: Batch, labels: torch.Tensor) -> tuple[Any, torch.Tensor, torch.Tensor]:
        label_keys = {*LABEL_KEYS, *self._trainer.label_names}
        outputs = model(**{key: value for key, value in inputs.items() if key not in label_keys})
        logits = outputs["logits"] if isinstance(outputs, Mapping) else outputs
        logits = (logits[0] if isinstance(logits, tuple) else logits).float()
        return outputs, logits, losses.as_targets(labels.to(logits.device), logits.shape[1])

    def _begin(self, inputs: Batch, labels: torch.Tensor) -> None:
        """Refuse what the first batch shows to be wrong, and prepare the rest."""
        trainer, name = self._trainer, self._method.name
        self._has_begun = True
        if name == "soft-labels" and not (labels.ndim == 2 and labels.is_floating_point()):
            raise DifficultyError(
                "soft-labels needs votes, but the labels are whole numbers; give each row's shares of the votes, "
                "such as [0.6, 0.4, 0.0], as its label."
            )
        if self._method._mixes_inputs:
            model = extract_model_from_parallel(trainer.model)
            try:
                self._mixer = LayerMixer(model, has_mask="attention_mask" in inputs)
            except DifficultyError as error:
                message = f"{name} cannot mix inside {type(model).__name__}: {describe(error)}. Choose another method."
                raise DifficultyError(message) from None
        if (guide := self._guide) is not None:
            assert self._step is not None
            if not self._has_sampler or (rows := self._step.rows) is None or UNKNOWN_ROW in rows:
                raise DifficultyError(f"{name} needs the Trainer's own DataLoader, and a collator that keeps order.")
            known = guide.labels[rows.tolist()]
            if ((known >= 0) & (known != hard_labels(labels.cpu().numpy(), guide.logits.shape[1]))).any():
                raise DifficultyError("The guide's labels are not this run's; record it on the same rows, in order.")
            self._groups = torch.as_tensor(guide.groups, device=labels.device)
            if name == "aum-mixup":
                self._earlier_logits = torch.as_tensor(guide.logits, device=labels.device)

    def _training_loss(self, step: _Step, model: Any, inputs: Batch, labels: torch.Tensor) -> tuple[torch.Tensor, Any]:
        method = self._method
        if (weight := method.mixing_weight) is None:
            weight = step.rng.beta(method.mixup_alpha, method.mixup_alpha)
            # Random pairs are symmetric, so the row itself may lead, which suits a head that pools by its tokens.
            weight = max(weight, 1 - weight) if method._mixes_inputs else weight
        if method._mixes_inputs:
            partners = _shuffled_partners(labels, step.rng)
            layer = int(step.rng.integers(self._mixer.n_layers)) if method.name == "manifold-mixup" else 0
            step.scope.enter_context(self._mixer.mixing(layer, partners, weight))

        outputs, logits, targets = self._forward(model, inputs, labels)
        smoothed = losses.smooth(targets, method.label_smoothing or 0)
        if method._is_guided:
            chosen = self._guided_partners(step, logits, targets)
            return losses.mixed_logits_loss(logits, smoothed, chosen, weight, _MIXED_SHARE[method.name]), outputs
        if method._mixes_inputs:
            smoothed = losses.mix(smoothed, partners.to(logits.device), weight)
        return losses.cross_entropy(logits, smoothed), outputs

    def _guided_partners(self, step: _Step, logits: torch.Tensor, targets: torch.Tensor) -> list[torch.Tensor]:
        assert step.rows is not None
        rows = step.rows.to(self._groups.device)
        groups = (self._groups[rows] * (rows != UNKNOWN_ROW)).to(logits.device) * losses.is_labelled(targets)
        is_allowed = groups[:, None] * groups < 0
        if self._method.name == "cartography-mixup" or logits.shape[1] == 2:
            scores = [torch.as_tensor(step.rng.random(is_allowed.shape, np.float32), device=logits.device)]
        else:
            earlier = self._earlier_logits[rows].to(logits.device)
            own = losses.saliency(torch.where(earlier.isnan(), logits, earlier), targets)
            cosines = own @ losses.saliency(logits, targets).T
            kinds = {"similar": [cosines], "dissimilar": [-cosines], "both": [cosines, -cosines]}
            scores = kinds[self._method.partners]
        return [losses.best_partners(each, is_allowed) for each in scores]


def _shuffled_partners(labels: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """A random permutation, except that an unlabelled row is mixed with no other."""
    shuffled = torch.as_tensor(rng.permutation(len(labels)), device=labels.device)
    is_labelled = losses.is_labelled(labels)
    return torch.where(is_labelled & is_labelled[shuffled], shuffled, torch.arange(len(labels), device=labels.device))


def _check_trainer(trainer: Any, method: TrainingMethod) -> None:
    args, name = trainer.args, method.name
    if has_own_loss(trainer):
        raise DifficultyError(f"{name} would replace this Trainer's own loss; drop the method, or the custom loss.")
    if args.label_smoothing_factor:
        raise DifficultyError(f"With {name}, set TrainingMethod(label_smoothing=...), not label_smoothing_factor.")
    if (method._mixes_inputs or method._is_guided) and args.train_batch_size < 2:
        raise DifficultyError(f"{name} mixes the rows of a batch; give it a batch size of 2 or more.")
    if method._mixes_inputs and (args.n_gpu > 1 or args.torch_compile or is_sharded(trainer)):
        raise DifficultyError(
            f"{name} does not work with DataParallel, torch_compile or sharded weights; "
            "launch one process for each GPU with torchrun, or choose another method."
        )


@dataclass(frozen=True)
class _SoftLabelCollator:
    """Keeps the soft labels that transformers' collator for multiple choice would cut to whole numbers."""

    collate: Collator

    def __call__(self, items: list[Any]) -> Any:
        labels = [torch.as_tensor(item[key]) for item in items for key in LABEL_KEYS if key in item]
        batch = self.collate(items)
        if labels and labels[0].ndim == 1:
            batch["labels"] = torch.stack(labels).float()
        return batch

    @property
    def tokenizer(self) -> Any:  # which the Trainer saves with the model
        return self.collate.tokenizer  # type: ignore[attr-defined]
