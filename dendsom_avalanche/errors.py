"""Errors that the user can fix, each with a one-line message."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """An option or a file is invalid. The command line prints the message without a traceback.

    Parameters
    ----------
    message : str
        One line that names the option or the file, and the cause.
    """


class Unsuitable(InputError):
    """A method cannot run on a problem with any parameters, so it is skipped and does not fail.

    Parameters
    ----------
    message : str
        The reason, which is shown to the user.
    """


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Return the error for an unknown name, suggesting the closest known one."""
    names = sorted(known)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"known: {', '.join(names) or 'none'}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def one_line(error: BaseException) -> str:
    """An exception's message on one line, with its type unless it is an `InputError`."""
    message = " ".join(str(error).split())
    return message if isinstance(error, InputError) else f"{type(error).__name__}: {message}"
