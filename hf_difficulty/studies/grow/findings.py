"""A grown dataset's figures in plain words."""

from collections.abc import Iterator

from ..repeats import Figures, split_title


def findings(figures: Figures) -> list[str]:
    sentences = list(_on_rows(figures["stages"], figures["samples"], figures["review"]))
    return sentences + (list(_on_comparison(figures["comparison"])) if figures["comparison"] else [])


def _on_rows(stages: dict[str, int], samples: int, review: Figures) -> Iterator[str]:
    if n_missing := stages["anchors"] * samples - stages["generated"]:
        yield f"{n_missing:,} of the outputs did not arrive; the same command asks for them again."
    if n_unreviewed := review["rows"] - review["reviewed"]:
        yield (
            f"{n_unreviewed:,} of the {review['rows']:,} rows are model-labelled: each has the label that its prompt "
            "asked for, and nobody has checked it."
        )
    if review["reviewers"]:
        yield (
            f"Review discarded {review['discarded']:,} and kept {review['reviewed']:,}, of which it revised "
            f"{review['revised']:,} and gave {review['relabelled']:,} another label than was intended."
        )
    for pair in review["agreement"]:
        kappa = "undefined, as both gave one label only" if pair["kappa"] is None else f"{pair['kappa']:z.2f}"
        one, other = pair["reviewers"]
        yield f"Cohen's kappa of reviewers {one} and {other}, over {pair['rows']:,} unrevised candidates, is {kappa}."


def _on_comparison(comparison: Figures) -> Iterator[str]:
    results = comparison["trained_on"]
    for split in comparison["splits"]:
        where = split_title(comparison, split)
        gains = {kind: results[kind]["splits"][split]["against_original"] for kind in ("grown", "combined")}
        others = " and ".join(
            f"{kind} rows {100 * gain['difference']:+z.1f} points ({gain['outcome']})" for kind, gain in gains.items()
        )
        accuracy = results["original"]["splits"][split]["accuracy"]
        yield f"{where}, {comparison['rows']:,} original rows give {accuracy:.1%}; as many {others}."
    bits = {kind: result["v_information"]["bits"] for kind, result in results.items()}
    if shown := ", ".join(f"{value:z.2f} in {kind} rows" for kind, value in bits.items() if value is not None):
        yield f"The V-information of {comparison['column']} alone, in bits, is {shown}."
    if n_missing := comparison["missing_classes"]:
        yield f"The grown rows lack {n_missing} of the classes, which their models cannot learn; raise --anchors."
