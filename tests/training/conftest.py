import gc
import os
from unittest import mock

import pytest
from accelerate.state import AcceleratorState


@pytest.fixture(autouse=True)
def _fresh_accelerator():
    """Choices such as mixed precision stay in the environment and in accelerate, where later Trainers find them."""
    with mock.patch.dict(os.environ):
        yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(autouse=True, scope="module")
def _quick_garbage_collection():
    """Each `train()` collects garbage, which takes longer than a tiny run unless the imported modules are left out."""
    gc.freeze()
    yield
    gc.unfreeze()
