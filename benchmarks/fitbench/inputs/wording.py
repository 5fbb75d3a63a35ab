"""Pieces of the notes and messages about data. Each keeps a user's text on one line."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    plural = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{plural}"


def brief(value: object, width: int = 40) -> str:
    text = "".join(char if char.isprintable() else " " for char in str(value)[: width + 1])
    return text if len(text) <= width else text[: width - 1] + "…"


def quoted(value: object) -> str:
    return f"'{brief(value)}'"


def listing(values: Iterable[object], most: int = 12) -> str:
    items = list(values)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(brief, items[:most])) + more
