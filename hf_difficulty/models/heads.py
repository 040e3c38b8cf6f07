"""A new head that starts from what the labels alone say, for tasks in which learning that would take many steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ..data import MULTI_LABEL, REGRESSION, LabelledData
from ..measures import spread_around, trimmed_mean
from ..tasks import find_task

_LINEAR_FROM = 3  # standard deviations; a label that is further off pulls no harder


class Scale:
    """Lets a head learn numbers of unit size, while the model gives them in the labels' own unit."""

    def __init__(self, head: torch.nn.Linear, labels: np.ndarray) -> None:
        self._head, self._mean = head, 0.0 if head.bias is None else trimmed_mean(labels)
        self._spread = spread_around(labels, self._mean)
        head.register_forward_hook(lambda module, inputs, output: output.float() * self._spread + self._mean)

    def loss(self, outputs: Any, labels: torch.Tensor, num_items_in_batch: Any = None) -> torch.Tensor:
        errors = (outputs["logits"][:, 0] - labels) / self._spread
        return torch.nn.functional.huber_loss(errors, torch.zeros_like(errors), delta=_LINEAR_FROM)

    @contextmanager
    def in_the_weights(self) -> Iterator[None]:
        """For saving a model that needs no hook."""
        own = [(each, each.data) for each in self._head.parameters()]
        for parameter, values in own:
            parameter.data = values * self._spread + (self._mean if parameter is self._head.bias else 0)
        try:
            yield
        finally:
            for parameter, values in own:
                parameter.data = values


def prepare_head(model: torch.nn.Module, data: LabelledData) -> Scale | None:
    if data.task not in (MULTI_LABEL, REGRESSION):
        return None
    labels = find_task(data.task).labels_of(data)[data.labels >= 0]
    heads = [each for each in model.modules() if getattr(each, "out_features", None) == len(data.class_names)]
    if not (heads and isinstance(head := heads[-1], torch.nn.Linear)):
        return None
    if data.task == REGRESSION:
        return Scale(head, labels)
    if head.bias is not None:
        head.bias.data = torch.tensor((labels.sum(axis=0) + 1) / (len(labels) + 2), dtype=torch.float32).logit()
    return None
