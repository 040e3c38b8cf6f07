from .devices import choose_device as choose_device, half_precision as half_precision, within_memory as within_memory
from .embedding import (
    embed as embed,
    embed_words as embed_words,
    fields_of as fields_of,
    load_encoder as load_encoder,
    unreadable_caution as unreadable_caution,
)
from .encoding import Encoded as Encoded, Pretrained as Pretrained
from .framing import conversations_of as conversations_of
from .inference import SavedModel as SavedModel
from .language import LanguageModel as LanguageModel
from .loading import (
    load_pretrained as load_pretrained,
    loading as loading,
    quiet_transformers as quiet_transformers,
    trained_task as trained_task,
)
from .options import (
    DEVICES as DEVICES,
    IMAGE_ENCODER as IMAGE_ENCODER,
    LABEL_SMOOTHING as LABEL_SMOOTHING,
    LANGUAGE_MODEL as LANGUAGE_MODEL,
    MIXUP_ALPHA as MIXUP_ALPHA,
    TEXT_MODEL as TEXT_MODEL,
    TRAINING_METHODS as TRAINING_METHODS,
    TrainOptions as TrainOptions,
)
from .pooling import mean_over_tokens as mean_over_tokens
from .windows import words_of as words_of
