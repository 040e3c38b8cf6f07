from . import names as names
from .arrow import (
    Column as Column,
    as_dataset as as_dataset,
    as_text as as_text,
    distinct as distinct,
    is_list as is_list,
    is_scalar as is_scalar,
    list_column as list_column,
    lists_of as lists_of,
    name_column as name_column,
    number_column as number_column,
    sets_column as sets_column,
    strings as strings,
    take as take,
    to_integers as to_integers,
    trimmed as trimmed,
    whole as whole,
)
from .classes import (
    MISSING_NUMBERS as MISSING_NUMBERS,
    Classes as Classes,
    Values as Values,
    label_key as label_key,
    whole_number as whole_number,
)
from .columns import (
    RoleFinder as RoleFinder,
    shown_columns as shown_columns,
    trained_label_column as trained_label_column,
)
from .decoding import (
    decode as decode,
    format_suffix as format_suffix,
    is_compressed as is_compressed,
    read_bytes as read_bytes,
)
from .edits import Cell as Cell, Edit as Edit
from .images import open_image as open_image, thumbnail as thumbnail
from .inputs import with_unix_newlines as with_unix_newlines
from .kinds.numbers import parse_number as parse_number, spell_number as spell_number
from .kinds.tags import bounds_column as bounds_column, join_words as join_words
from .labelled import (
    ANSWER_OUTPUTS as ANSWER_OUTPUTS,
    CLASSIFICATION as CLASSIFICATION,
    COMPLETION as COMPLETION,
    IGNORE_INDEX as IGNORE_INDEX,
    MULTI_LABEL as MULTI_LABEL,
    PREFERENCE as PREFERENCE,
    REGRESSION as REGRESSION,
    TOKENS as TOKENS,
    UNLABELLED as UNLABELLED,
    Judgements as Judgements,
    LabelledData as LabelledData,
    Modality as Modality,
    flat_lists as flat_lists,
    hold_out as hold_out,
    label_from_votes as label_from_votes,
    words_within as words_within,
)
from .limits import MAX_CLASSES as MAX_CLASSES, MAX_TAGS as MAX_TAGS, check_limit as check_limit
from .list_cells import parse_list as parse_list, split_cell as split_cell
from .names import name_key as name_key
from .opening import TABLE_SUFFIXES as TABLE_SUFFIXES, open_sheets as open_sheets, open_source as open_source
from .options import DataOptions as DataOptions
from .reading import (
    read_again as read_again,
    read_evaluation as read_evaluation,
    read_labelled as read_labelled,
    read_splits as read_splits,
)
from .schemes import WORD_COLUMNS as WORD_COLUMNS, Scheme as Scheme
from .source import Source as Source
from .spreadsheet import restore as restore, write_csv as write_csv
from .targets import encode_labels as encode_labels, label_values as label_values, only_entries as only_entries
from .tasks import edit_labels as edit_labels, named_labels as named_labels
from .votes.ballots import read_vote_columns as read_vote_columns, without_common_ends as without_common_ends
from .votes.long_table import id_number as id_number, match_ids as match_ids, read_long_table as read_long_table
from .votes.tally import tally as tally
from .votes_alone import read_votes as read_votes
from .word_list import read_word_list as read_word_list
from .writing import (
    check_new as check_new,
    is_folder as is_folder,
    write_edit as write_edit,
    write_splits as write_splits,
)
