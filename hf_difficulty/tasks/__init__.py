"""One module for each kind of label. None of them needs torch."""

from ._evidence import Evidence, SplitScores, bounded_sample
from ._task import (
    ANSWER_SCORES,
    CLASS_LOGITS,
    LABEL_LOGITS,
    NUMBERS,
    REWARDS,
    WORD_LOGITS,
    Seen,
    Task,
    check_architecture,
    find_task,
    task_for,
)
from ._verdicts import COLOURS, MEANINGS, NO_VERDICT, VERDICTS, as_verdict, verdict_counts
from .preference import SWAP, TIE, leads
from .regression import rounded
from .tokens import tags_column, word_offsets
