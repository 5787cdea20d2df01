"""The errors and warnings that vqad raises on purpose."""

import difflib
from collections.abc import Iterable


class VqadError(Exception):
    """A failure whose message names the cause and the mend."""


class InputError(VqadError, ValueError):
    """The input is wrong, or too large for this machine."""


class ConvergenceError(VqadError, RuntimeError):
    """A solver did not reach its stated accuracy."""


class UntrainedWarning(UserWarning):
    """No training start succeeded, so low scores do not mark the reference's phase."""


class UnconvergedWarning(UserWarning):
    """DMRG fell short at some points, which are marked."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the `known` ones, with the likeliest mend."""
    options = {option.lower(): option for option in known}
    close = difflib.get_close_matches(name.lower(), options, n=1)
    hint = f" Did you mean {options[close[0]]!r}?" if close else ""
    return InputError(
        f"Unknown {what} {name!r}.{hint} Known: {', '.join(options.values()) or 'none'}."
    )
