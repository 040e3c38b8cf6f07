"""From a subset's name, such as `ambiguous=3+easy`, to its rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...data import take
from ...errors import DifficultyError
from ...review import SelectOptions, choose_rows
from ...tasks import VERDICTS, as_verdict
from .options import SUBSET_FORMS

# The rankings of Swayamdipta et al. (2020).
_SHORT_FOR = {"ambiguous": "highest:variability", "hard": "lowest:confidence", "easy": "highest:confidence"}
_RANKING = re.compile(r"(highest|lowest):(\w+)")
_WEIGHT = re.compile(r"\d*\.?\d+")


@dataclass(frozen=True)
class Ranking:
    """One part of a subset: the rows at one end of a score. `weight` sets its share against the other parts."""

    score: str
    lowest: bool
    weight: float


@dataclass(frozen=True)
class Recipe:
    """What a `--subset` says. Without `rankings` it keeps every row whose verdict is not in `without`."""

    name: str
    rankings: tuple[Ranking, ...]
    without: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Subset:
    """Ascending positions among the training rows. `fraction` is `None` where no ranking set the size."""

    recipe: str
    fraction: float | None
    rows: NDArray[np.int64]
    is_balanced: bool

    @property
    def name(self) -> str:
        return self.recipe if self.fraction is None else f"{self.recipe} {100 * self.fraction:g}%"


def parse(name: str) -> Recipe:
    rankings, without = [], list[str]()
    for part in name.split("+"):
        if part.startswith("without:"):
            without += map(as_verdict, part.removeprefix("without:").split(","))
            continue
        kind, has_weight, weight = part.partition("=")
        ranking = _RANKING.fullmatch(_SHORT_FOR.get(kind, kind))
        if not ranking or (has_weight and not (_WEIGHT.fullmatch(weight) and float(weight))):
            raise DifficultyError(f"--subset takes {SUBSET_FORMS}; not {name!r}.")
        rankings.append(Ranking(ranking[2], ranking[1] == "lowest", float(weight or 1)))
    if unknown := [verdict for verdict in without if verdict not in VERDICTS]:
        raise DifficultyError(f"--subset without: takes {', '.join(VERDICTS)}; not {unknown[0]!r}.")
    return Recipe(name, tuple(rankings), tuple(without))


def choose(
    recipes: Sequence[Recipe], scores: pa.Table, fractions: Sequence[float], *, balanced: bool, seed: int
) -> Iterator[Subset]:
    for recipe in recipes:
        allowed = choose_rows(scores, SelectOptions(without=recipe.without))
        if not recipe.rankings:
            yield Subset(recipe.name, None, allowed, is_balanced=False)
            continue
        for fraction in fractions:
            rows = _mix(recipe, scores, allowed, round(fraction * len(scores)), balanced, seed)
            yield Subset(recipe.name, fraction, rows, balanced)


def _mix(
    recipe: Recipe, scores: pa.Table, allowed: NDArray[np.int64], size: int, balanced: bool, seed: int
) -> NDArray[np.int64]:
    """Each part takes its share from the rows that the parts before it left."""
    weights = np.cumsum([ranking.weight for ranking in recipe.rankings])
    left = allowed
    for ranking, end in zip(recipe.rankings, np.round(size * weights / weights[-1]), strict=True):
        if (quota := int(end) - (len(allowed) - len(left))) < 1:
            continue
        try:
            criteria = SelectOptions(by=ranking.score, lowest=ranking.lowest, top=quota, balanced=balanced, seed=seed)
            taken = choose_rows(take(scores, left), criteria)
        except DifficultyError as error:
            raise DifficultyError(str(error).replace("give --by", "give highest: or lowest:")) from None
        left = np.delete(left, taken)
    return np.setdiff1d(allowed, left)


def random_control(subset: Subset, scores: pa.Table, seed: int) -> NDArray[np.int64]:
    """As many rows as the subset has, drawn afresh for each seed."""
    return choose_rows(scores, SelectOptions(top=len(subset.rows), balanced=subset.is_balanced, seed=seed))
