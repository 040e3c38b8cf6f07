"""Arrays by epoch on disk, and the inputs of their rows: write, resume and read in chunks."""

from .aligned import logits_at_epoch_ends, visit_steps
from .answers import AnswerSplit
from .arrays import ArrayFile, LazyArray, map_array, row_chunks
from .folders import copy_recording, find_run, set_aside
from .given import word_column
from .importing import import_split
from .joining import check_has_epochs, choose_class_names, gather_rows, main_split
from .labels import IGNORE_INDEX, StoredLabels, are_placeholders, as_ids, hard_labels, multi_hot
from .live import NEVER, LiveSplit, sized, without_non_finite
from .manifest import MANIFEST_NAME, LogitsSource, Manifest, Pass, StoredArray, find_recording, format_for
from .reader import Recording
from .rows import ROWS_INDEX, RecordedRows, add_metadata, load_rows, rows_to_record, save_rows
from .spill import collect, zeros
from .words import WordPicker, WordSplit, of_words
from .writer import RecordingWriter
