"""The report's words for things."""

from collections.abc import Iterable, Sized

TASKS = {"regress": "regression", "classify": "classification", "forward": "forward pass"}
MODELS = {
    "linear": "linear regression",
    "logistic": "logistic regression",
    "network": "neural network",
    "forward": "forward pass",
    "other": "other estimators",
}
SETTINGS = {"rows": "rows", "features": "features", "l2": "λ", "threads": "threads"}


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 3) -> str:
    """Such as: a, b, c and 4 more."""
    shown = list(names)
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def setting(name: str, value: float) -> str:
    if name == "intercept":
        return "with an intercept" if value else "no intercept"
    if name == "l2":
        return f"λ = {value:g}"
    return f"seed {value}" if name == "seed" else counted(value, name.removesuffix("s"))


def score_name(task: str) -> str:
    return "R²" if task == "regress" else "accuracy"


def time_name(task: str) -> str:
    return "prediction time" if task == "forward" else "fit time"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def shortened(text: str, most: int = 200) -> str:
    """Cut in the middle, as both file names and error messages have their point at the end."""
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def dataset_name(name: str) -> str:
    return shortened(name, 72)


def only_first(most: int, cases: Sized) -> str:
    """A sentence to add to a caption, if some cases were left out."""
    return f" Only the best {most} of {len(cases)} are drawn." if len(cases) > most else ""
