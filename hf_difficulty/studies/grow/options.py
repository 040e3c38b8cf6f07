"""How to grow a dataset, and how to test the result. This module imports nothing heavy, so `--help` can read it."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from ..._flags import check_above_zero, check_up_to_one, flag
from ...errors import DifficultyError
from ..repeats import OodOptions, check_seeds

GENERATOR = "Qwen/Qwen3-4B-Instruct-2507"
KEY_VARIABLE = "HF_DIFFICULTY_API_KEY"


@dataclass(frozen=True, kw_only=True)
class GrowOptions:
    """What the prompts show, and how many of the candidates are kept."""

    anchors: int = flag(100, "N", "Ambiguous rows to write prompts for, taken from the classes in turn.")
    neighbours: int = flag(4, "N", "Nearest rows of the same class to show with each anchor.")
    template: str | None = flag(None, "FILE", "A Jinja template of the prompt, with label, columns and examples.")
    fraction: float = flag(0.5, "X", "The share of the filtered candidates to keep, by estimated max variability.")

    def __post_init__(self) -> None:
        check_above_zero(anchors=self.anchors, neighbours=self.neighbours)
        check_up_to_one(fraction=self.fraction)


@dataclass(frozen=True, kw_only=True)
class GeneratorOptions:
    """Who writes, and how. At the top-p of 0.5 that Liu et al. (2022) gave a base model, a chat model repeats."""

    generator: str = flag(GENERATOR, "NAME", "A Hub id or folder to run here, or the model's name at the endpoint.")
    endpoint: str | None = flag(None, "URL", f"A chat endpoint, as of vLLM. Its key, if any, goes in {KEY_VARIABLE}.")
    provider: str | None = flag(None, "NAME", "One of Hugging Face's Inference Providers, or auto.")
    samples: int = flag(5, "N", "Outputs for each prompt.")
    temperature: float = flag(1.0, "X", "Sampling temperature.")
    top_p: float = flag(0.95, "X", "Sample from the likeliest tokens that hold this much probability.")
    max_new_tokens: int = flag(120, "N", "An output that needs more is dropped.")
    max_requests: int = flag(1000, "N", "Send at most this many requests in one run, retries included.")
    timeout: float = flag(120.0, "SECONDS", "How long to wait for an endpoint's answer.")

    def __post_init__(self) -> None:
        names = ("samples", "temperature", "max_new_tokens", "max_requests", "timeout")
        check_above_zero(**{name: getattr(self, name) for name in names})
        check_up_to_one(top_p=self.top_p)
        object.__setattr__(self, "generator", str(self.generator))
        if "://" in self.generator:
            raise DifficultyError("--generator is the model's name; give its address with --endpoint.")
        if self.endpoint and self.provider:
            raise DifficultyError("--endpoint and --provider both say where to send the prompts; give one.")
        if self.endpoint is not None and not _is_web_address(self.endpoint):
            raise DifficultyError("--endpoint must begin with http:// or https://, as in http://localhost:8000/v1.")


def _is_web_address(text: str) -> bool:
    try:
        return text.startswith(("http://", "https://")) and bool(urlsplit(text).hostname)
    except ValueError:
        return False


@dataclass(frozen=True, kw_only=True)
class CompareOptions(OodOptions):
    """Whether and how to test the grown rows."""

    compare: bool = flag(False, None, "Train on original, grown and combined rows of equal number, and compare.")
    seeds: int = flag(3, "N", "Train on each with this many seeds.")
    column: str | None = flag(None, "COLUMN", "The column whose V-information to measure. Default: the last.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_seeds(self.seeds)
        if not self.compare and (self.ood or self.column):
            raise DifficultyError("--ood and --column belong to the comparison; give --compare too.")
