import functools

import pytest

import hf_difficulty as hd


@pytest.fixture(scope="session")
def metric_class(tmp_path_factory):
    import evaluate

    cache = tmp_path_factory.mktemp("metrics")
    return functools.cache(lambda name: type(evaluate.load(hd.metric_path(name), cache_dir=str(cache))))


@pytest.fixture
def load(metric_class, tmp_path):
    """A fresh module by name."""
    return lambda name, **options: metric_class(name)(cache_dir=str(tmp_path), **options)
