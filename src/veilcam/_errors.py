"""The one exception and the one warning that users are meant to see."""

import warnings


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the fix."""


class InputWarning(UserWarning):
    """Input that can be used, but not quite as the user may expect."""


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=3)
