"""The words that ask a language model for one more row."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from ...errors import DifficultyError
from .candidates import Row

_TEMPLATE = """\
Write one new example of the class "{{ label }}". It must follow the same pattern as the examples below, and differ \
from all of them. Answer with the new example alone, in the same format.

{% for example in examples %}
{% for text in example %}
{{ columns[loop.index0] }}: {{ text }}
{% endfor %}

{% endfor %}
"""


def write_prompts(anchors: Sequence[Row], *, template: str | None = None) -> list[Row]:
    """Add a `prompt` to each of `find_anchors`' rows.

    Args:
        template: Jinja text, which gets `label`, `columns`, and `examples` with each text on one line.
    """
    environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    try:
        compiled = environment.from_string(_TEMPLATE if template is None else template)
        prompts = [
            compiled.render(
                label=anchor["intended_label"],
                columns=anchor["columns"],
                examples=[[" ".join(text.split()) for text in example] for example in anchor["examples"]],
            ).strip()
            for anchor in anchors
        ]
    except (TemplateError, TypeError, ValueError) as error:
        raise DifficultyError(f"The prompt template fails ({error}); it may use label, columns and examples.") from None
    if not all(prompts):
        raise DifficultyError("The prompt template gives an empty prompt; it may use label, columns and examples.")
    return [{**anchor, "prompt": prompt} for anchor, prompt in zip(anchors, prompts, strict=True)]


def read_template(path: str | None, columns: Sequence[str], classes: Sequence[str], n_examples: int) -> str | None:
    """A template's text, tried out so that a mistake in it shows before any slow step."""
    if path is None:
        return None
    try:
        template = Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise DifficultyError(f"The template cannot be read ({error}); give --template a UTF-8 file.") from error
    trials = [{"intended_label": name, "columns": columns, "examples": [columns] * n_examples} for name in classes]
    write_prompts(trials, template=template)
    return template
