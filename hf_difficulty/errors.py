"""The error and the warning that this package raises on purpose."""


class DifficultyError(ValueError):
    """Something the caller can put right. The message is one line that names the cause and the fix."""


class DifficultyWarning(UserWarning):
    """The work went on, but the result has a limit that the caller should know of."""
