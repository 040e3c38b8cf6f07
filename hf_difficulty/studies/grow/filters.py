"""From raw outputs to candidates: parsing, the heuristics of Liu et al. (2022), and the removal of duplicates."""

import re
from collections.abc import Sequence

from .audited import AuditedRun, Folder, open_run, texts_of
from .candidates import Row, digest, wording

STAGES = ("parsed", "plausible", "not in the prompt", "not in the data", "distinct")
_SHORTEST = 5
_ECHOED_WORDS = 5
_THOUGHTS = re.compile(r"<think>.*?</think>", re.DOTALL)
_NUMBERING = r"(?:\d+[.)]\s+|[-*]\s+)?"
_PAIRS = {'"': '"', "'": "'", "\u201c": "\u201d", "\u2018": "\u2019", "(": ")", "[": "]", "{": "}", "\xab": "\xbb"}


def filter_outputs(outputs: Sequence[Row], audit: Folder | AuditedRun) -> tuple[list[Row], dict[str, int]]:
    """Parse `generate`'s rows, and drop those that are malformed or that repeat any row of the audit, or each other.

    Returns:
        The candidates, each with `id`, `texts`, `intended_label`, `anchor_row` and `generator`; and how many outputs
        survive each stage.
    """
    known = {wording(texts) for data in open_run(audit).splits.values() for texts in texts_of(data)}
    kept: dict[tuple[str, ...], Row] = {}
    counts = dict.fromkeys(STAGES, 0)
    for row in outputs:
        texts = None if row["is_cut"] else parse(row["output"], row["columns"], row["prompt"])
        if texts is None:
            continue
        key = wording(texts)
        checks = (True, _is_plausible(texts, row), key not in map(wording, row["examples"]), key not in known)
        for stage, passes in zip(STAGES, (*checks, key not in kept), strict=True):
            if not passes:
                break
            counts[stage] += 1
        else:
            origin = {name: row[name] for name in ("intended_label", "anchor_row", "generator")}
            kept[key] = {"id": f"g-{digest(texts)[:12]}", "texts": texts, **origin}
    return list(kept.values()), counts


def parse(output: str, columns: Sequence[str], prompt: str) -> list[str] | None:
    """The texts after the columns' names; or else the first paragraph, if it has exactly a line for each column."""
    output = _THOUGHTS.sub("", output).replace("**", "").replace("\r\n", "\n")
    headings = [rf"{re.escape(name)}(?: \d+)?:\s*" for name in columns]
    named = [re.search(rf"^[ \t]*{_NUMBERING}(?:{heading})+(.*)", output, re.I | re.M) for heading in headings]
    if any(named):
        texts = [match[1] for match in named if match and not re.match("|".join(headings), match[1], re.I)]
        return list(map(_unwrapped, texts)) if len(texts) == len(columns) else None
    lines = [line.strip() for line in output.split("\n")]
    content = "\n".join(line for line in lines if not line.endswith(":") and not line.startswith("```"))
    fields = content.strip().partition("\n\n")[0].splitlines()
    return [_unwrapped(_without_heading(field, prompt)) for field in fields] if len(fields) == len(columns) else None


def _without_heading(line: str, prompt: str) -> str:
    """Drop a line's number, and a word such as `Implication:` with which the prompt begins lines too."""
    line = re.sub(f"^{_NUMBERING}", "", line)
    heading, colon, rest = line.partition(":")
    return rest if colon and re.search(rf"^{_NUMBERING}{re.escape(heading)}:", prompt, re.I | re.M) else line


def _unwrapped(text: str) -> str:
    """Strip quotes and brackets that enclose the text, or that stand at one end without a partner."""
    text = text.strip()
    for left, right in _PAIRS.items():
        n_marks = sum(map(text.count, {left, right}))
        if n_marks == 2 and text.startswith(left) and text.endswith(right):
            text = text[1:-1].strip()
        elif n_marks == 1 and left not in "'\u2018":  # a lone one of those is an apostrophe
            text = text.removeprefix(left).removesuffix(right).strip()
    return text


def _is_plausible(texts: list[str], row: Row) -> bool:
    shown = [text for example in row["examples"] for text in example]
    shortest = min([_SHORTEST, *(len(text) for text in shown if text)])
    keys = wording(texts)
    if any(len(text) < shortest for text in texts) or not all(keys) or len(set(keys)) < len(keys):
        return False
    instruction, label = row["prompt"], row["intended_label"]
    if " " in label:  # a good row may well use the words of its class
        instruction = instruction.replace(label, "\n")
    for text in sorted(shown, key=len, reverse=True):
        instruction = instruction.replace(" ".join(text.split()), "\n") if text.strip() else instruction
    echoes = {phrase for line in instruction.splitlines() for phrase in _phrases(line)}
    return not any(echoes & _phrases(text) for text in texts)


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return {tuple(words[start : start + _ECHOED_WORDS]) for start in range(len(words) - _ECHOED_WORDS + 1)}
