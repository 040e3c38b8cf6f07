"""A card as YAML and text. In someone else's, our section and our config change, and every other character stays."""

import re
import textwrap
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import yaml

from ..errors import DifficultyError

BEGIN = "<!-- hf_difficulty: begin. The next push replaces everything up to the end mark. -->"
END = "<!-- hf_difficulty: end -->"
_FRONT_MATTER = re.compile(r"\ufeff?\s*---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Card:
    """A `README.md`, as the text between its two lines of dashes and the text after them."""

    front_matter: str = ""
    body: str = ""
    newline: str = "\n"

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _FRONT_MATTER.match(text)
        parts = (found[1], text[found.end() :]) if found else ("", text)
        return cls(*parts, newline="\r\n" if "\r\n" in text else "\n")

    @classmethod
    def of(cls, metadata: dict[str, Any], body: str) -> Self:
        return cls(_dump(metadata), body)

    def __str__(self) -> str:
        dashes = f"---{self.newline}"
        return f"{dashes}{self.front_matter}{dashes}{self.body}" if self.front_matter else self.body

    def __bytes__(self) -> bytes:
        return str(self).encode()

    @property
    def metadata(self) -> dict[str, Any]:
        try:
            metadata = yaml.safe_load(self.front_matter) or {}
        except yaml.YAMLError as error:
            raise DifficultyError("The YAML at the top of the repo's README.md is not valid; mend it first.") from error
        if not isinstance(metadata, dict):
            raise DifficultyError("The YAML at the top of the repo's README.md is not a mapping; mend it first.")
        return metadata

    @property
    def configs(self) -> list[dict[str, Any]]:
        configs = self.metadata.get("configs") or []
        if not (isinstance(configs, list) and all(isinstance(c, dict) and "config_name" in c for c in configs)):
            raise DifficultyError("Each of `configs` in the repo's README.md needs a config_name; mend it first.")
        return configs

    def with_section(self, text: str) -> Self:
        """Put `text` in place of our section, or else at the end."""
        section = f"{BEGIN}\n\n{text.strip()}\n\n{END}".replace("\n", self.newline)
        marks = [self.body.count(mark) for mark in (BEGIN, END)]
        if marks == [0, 0]:
            gap = self.newline * (1 if self.body.endswith("\n") or not self.body else 2)
            return replace(self, body=f"{self.body}{gap}{section}{self.newline}")
        begin, end = self.body.find(BEGIN), self.body.find(END)
        if marks != [1, 1] or end < begin:
            raise DifficultyError(
                "The repo's README.md needs one `hf_difficulty: begin` comment and then one `hf_difficulty: end`; "
                "restore the pair, or remove both with the text between them."
            )
        return replace(self, body=self.body[:begin] + section + self.body[end + len(END) :])

    def with_metadata(self, metadata: dict[str, Any]) -> Self:
        """The front matter stays as it was written, comments included, unless more than its configs changes."""
        if "configs" in metadata and (edited := self.with_configs(metadata["configs"])).metadata == metadata:
            return edited
        return replace(self, front_matter=_dump(metadata).replace("\n", self.newline))

    def with_configs(self, configs: list[dict[str, Any]]) -> Self:
        if configs == self.configs:
            return self
        wanted = {**self.metadata, "configs": configs}
        edited = self._spliced(configs)
        try:
            is_right = yaml.safe_load(edited) == wanted
        except yaml.YAMLError:
            is_right = False
        # Flow style and anchors defeat the splice. Writing it all anew keeps the values, though not the comments.
        return replace(self, front_matter=edited if is_right else _dump(wanted).replace("\n", self.newline))

    def _spliced(self, configs: list[dict[str, Any]]) -> str:
        """The front matter with new lines for just the configs that differ."""
        text = self.front_matter

        def written(value: Any, indent: int = 0) -> str:
            return textwrap.indent(_dump(value), " " * indent).replace("\n", self.newline)

        def line_start(position: int) -> int:
            return text.rfind("\n", 0, position) + 1

        root = yaml.compose(text)
        entry = next(((key, value) for key, value in root.value if key.value == "configs"), None) if root else None
        if entry is None:
            return text + written({"configs": configs})
        key, value = entry
        if not self.configs or value.flow_style:
            end = text.index("\n", value.end_mark.index) + 1
            return text[: line_start(key.start_mark.index)] + written({"configs": configs}) + text[end:]
        starts = [line_start(item.start_mark.index) for item in value.value] + [line_start(value.end_mark.index)]
        lines = [text[start:end] for start, end in pairwise(starts)]
        indent = len(lines[0]) - len(lines[0].lstrip(" "))
        earlier = {old["config_name"]: (old, own) for old, own in zip(self.configs, lines, strict=True)}
        items = []
        for config in configs:
            old, own = earlier.get(config["config_name"], (None, ""))
            comments = re.findall(r"^[ \t]*#.*\n", own, re.MULTILINE)
            items.append(own if old == config else written([config], indent) + "".join(comments))
        return text[: starts[0]] + "".join(items) + text[starts[-1] :]


def _dump(value: Any) -> str:
    return str(yaml.safe_dump(value, sort_keys=False, allow_unicode=True))
