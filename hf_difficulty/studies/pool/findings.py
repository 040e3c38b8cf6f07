"""A pool's figures in plain words."""

from collections.abc import Iterator

from ..._wording import listed
from ..repeats import Figures
from .figures import by_pair

_STRENGTHS = ((0.5, "weakly"), (0.7, "moderately"), (1.1, "closely"))


def findings(figures: Figures) -> list[str]:
    scored = figures["splits"]["eval"]["indicators"]
    runs = figures["runs"]
    sentences = [
        _agreement(runs, scored),
        *_guessing(runs, scored),
        _people(scored),
        *_halves(scored),
        *_limits(figures, scored),
    ]
    if "train" in figures["splits"]:
        sentences += _training_rows(figures["splits"]["train"])
    return sentences


def _agreement(runs: list[Figures], scored: Figures) -> str:
    accuracies = [run["accuracy"] for run in runs]
    n_labelled = scored["rows"]["fail"] + scored["rows"]["succeed"]
    n_split = n_labelled - scored["all_right"] - scored["all_wrong"]
    return (
        f"The {len(runs)} runs are right on {min(accuracies):.1%} to {max(accuracies):.1%} of {n_labelled:,} labelled "
        f"held-out rows: all of them on {scored['all_right']:,}, some on {n_split:,} and none on "
        f"{scored['all_wrong']:,}."
    )


def _guessing(runs: list[Figures], scored: Figures) -> Iterator[str]:
    share = scored["commonest_class_share"]
    if names := [run["name"] for run in runs if run["accuracy"] <= share]:
        yield (
            f"Always naming the commonest class ({share:.1%}) does as well as {listed(names)}, so the indicators may "
            "mean little. Train for longer, or check that the classes are in the logits' order."
        )


def _people(scored: Figures) -> str:
    if "H_ent" not in scored["means"]:
        return "Without --votes, nothing here says where people disagree: H_ent and H_dis are empty."
    pairs = [each for each in scored["correlations"]["all"] if each["a"] == "H_ent" and each["b"].startswith("M_")]
    if not (pairs := [each for each in pairs if _is_known(each)]):
        return "The votes vary too little from row to row to be compared with the models."
    best = max(pairs, key=lambda each: each["spearman"])
    if _sign(best) <= 0:
        return f"No indicator clearly rises with people's disagreement. The nearest is {best['b']} ({_told(best)})."
    strength = next(word for limit, word in _STRENGTHS if best["spearman"] < limit)
    return (
        f"The models' difficulty follows people's disagreement {strength}. The nearest indicator is {best['b']} "
        f"({_told(best)}), which explains {best['r_squared']:.0%} of the variance of H_ent."
    )


def _halves(scored: Figures) -> Iterator[str]:
    fail, succeed = (by_pair(scored["correlations"][half])["M_avg_ent", "M_avg_ckpt_p"] for half in ("fail", "succeed"))
    if not (_is_known(fail) and _is_known(succeed)):
        half = "succeed" if _is_known(fail) else "fail"
        yield f"The models tend to {half} on {scored['rows'][half]:,} rows, too few to compare with the others."
        return
    trends = {1: "rises with", 0: "does not clearly follow", -1: "falls with"}
    moral = " So a pool that is sure of a row may be surely wrong." if _sign(fail) < 0 else ""
    yield (
        f"Where the models tend to succeed, their uncertainty (M_avg_ent) {trends[_sign(succeed)]} the difficulty of "
        f"the label (M_avg_ckpt_p; {_told(succeed)}). On the {scored['rows']['fail']:,} rows where they tend to fail, "
        f"it {trends[_sign(fail)]} it ({_told(fail)}).{moral}"
    )


def _limits(figures: Figures, scored: Figures) -> Iterator[str]:
    if scored["with_empty_sets"]:
        yield (
            f"Some conformal sets are empty. In {', '.join(scored['with_empty_sets'])}, a value below 1 marks doubt, "
            "not ease."
        )
    if "M_1st_layer" not in scored["means"]:
        yield "Not every run recorded its layers, so M_1st_layer is empty."
    if all(run["checkpoints"] == 1 for run in figures["runs"]):
        yield "Each run has one checkpoint, so M_1st_ckpt and M_avg_ckpt only repeat M_fail."


def _training_rows(split: Figures) -> Iterator[str]:
    if split["depth_groups"]:
        rows = split["depth_groups"]["rows"]
        yield (
            f"By prediction depth, {rows['easy']:,} training rows are easy, {rows['resembles_another_class']:,} "
            f"resemble another class, {rows['ambiguous_without_label']:,} are ambiguous until their label is known, "
            f"and {rows['ambiguous']:,} are ambiguous. The cuts are medians, so these are ranks, not verdicts."
        )
    if split["indicators"]:
        yield f"All {split['rows']:,} training rows have indicators too, from the runs that held each of them out."


def _is_known(correlation: Figures) -> bool:
    return None not in correlation["spearman_interval"]


def _sign(correlation: Figures) -> int:
    low, high = correlation["spearman_interval"]
    return int(low > 0) - int(high < 0)


def _told(correlation: Figures) -> str:
    return "Spearman {:z.2f}, {:z.2f} to {:z.2f}".format(correlation["spearman"], *correlation["spearman_interval"])
