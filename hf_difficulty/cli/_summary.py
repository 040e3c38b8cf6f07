"""The closing words of a command that wrote an audit."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from .._terminal import plain_console

if TYPE_CHECKING:
    from rich.console import Console

    from ..audit import Audit

OUTCOME_STYLES = {"better": "green", "worse": "red", "within noise": ""}


def print_summary(audit: "Audit", folder: Path) -> None:
    from rich.table import Table
    from rich.text import Text

    from ..audit.verdicts import COLOURS, MEANINGS

    console = plain_console()
    summary = audit.summary

    verdicts = Table(box=None, show_header=False)
    for justify in ("left", "right", "right", "left"):
        verdicts.add_column(justify=justify)
    counts = {name: count for name, count in summary["verdicts"].items() if name != "contested" or count}
    if summary["no_verdict"]:
        counts["no verdict"] = summary["no_verdict"]
    for name, count in counts.items():
        share = f"{count / summary['rows']:.1%}"
        verdicts.add_row(Text(name, style=f"bold {COLOURS[name]}"), f"{count:,}", share, MEANINGS[name])
    console.print(f"\nVerdicts on {summary['rows']:,} rows", style="bold")
    console.print(verdicts)

    print_findings(console, summary["findings"])

    console.print("\nNext", style="bold")
    for step in (
        f"Open {folder / 'report.html'} to explore the rows.",
        f"Fill in new_label in {folder / 'review.csv'}, from the top down. Then, for a corrected copy:",
        f"  hf-difficulty apply {shlex.quote(str(folder))} DATA --out FILE",
    ):
        console.print(f" {step}", soft_wrap=True)


def print_findings(console: "Console", sentences: list[str]) -> None:
    from rich.table import Table

    findings = Table(box=None, show_header=False, padding=(0, 0, 0, 1))
    for sentence in sentences:
        findings.add_row("-", sentence)
    console.print("\nFindings", style="bold")
    console.print(findings)
