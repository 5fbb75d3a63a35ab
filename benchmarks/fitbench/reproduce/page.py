"""The page that `fitbench reproduce` writes."""

from collections import Counter
from pathlib import Path

from ..errors import InputError
from ..report import write_table_page
from .figures import Figure

HEADER = ["What", "Published", "Measured", "Verdict"]
_TITLE = "Published figures, recomputed"
_LESSON = [
    "The figures come from a Python port of exercise 3 of the Coursera Machine Learning course, "
    "and from part 1 of Peter Roelants' “How to implement a neural network”. Accuracy is on the "
    "training rows, as in the sources. The digits are MNIST, by LeCun, Cortes and Burges.",
    "Slip A: the port zeroes the intercept through a view of θ where it means a copy, so the "
    "intercept is reset before every step. Its descent gives the published figure only with it.",
    "Slip B: the port negates boolean labels, which old NumPy read as logical NOT. The cost then "
    "disagrees with the gradient, and the line search gives up. That alone ruins fmin_cg; with "
    "slip A it stops fmin_ncg near 90%. The port's SciPy call was not published, so this is the "
    "likely cause, not a proven one. Given the right cost, both reach the optimum: SciPy was not "
    "at fault.",
]


def rows(figures: list[Figure]) -> list[list[str]]:
    return [[f.what, f.published, f.measured, f.verdict] for f in figures]


def summary(figures: list[Figure]) -> str:
    counts = Counter(figure.verdict for figure in figures)
    checked = counts["match"] + counts["MISMATCH"]
    return f"{counts['match']} of {checked} published figures match; {counts['skipped']} skipped."


def check_folder(folder: Path) -> None:
    """Only an earlier page of this kind may be written over."""
    page = folder / "report.md"
    ours = page.is_file() and _TITLE in page.read_text(errors="replace")[:100]
    if folder.exists() and not ours and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files; choose another --out")


def write(folder: Path, figures: list[Figure]) -> Path:
    return write_table_page(folder, _TITLE, [summary(figures), *_LESSON], HEADER, rows(figures))
