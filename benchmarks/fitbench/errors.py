"""The exceptions that users and backends meet."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad usage or input. The message is one line that says what to change."""


class Skip(Exception):
    """Raised by a backend that cannot serve this problem. The message is the reason."""


def unknown(what: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not one of `choices`."""
    return InputError(f"unknown {what} {name!r}; choose from: {', '.join(choices) or '(none)'}")
