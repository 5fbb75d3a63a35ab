"""Loading a 200 MB CSV, beside pandas.read_csv: python benchmarks/csv_speed.py"""

import statistics
import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

# This folder holds the package without its impls/ and data/, and would hide the installed one.
sys.path.remove(str(Path(__file__).resolve().parent))

import numpy as np
import pandas as pd

import fitbench

ROWS, PAIRS, BYTES = 10_000, 9, 200e6


def tables() -> Iterator[tuple[str, pd.DataFrame]]:
    random = np.random.default_rng(0)

    def table(X: fitbench.Array, **others: fitbench.Array) -> pd.DataFrame:
        return pd.DataFrame(X).add_prefix("x").assign(**others)

    def normal(features: int) -> fitbench.Array:
        return random.normal(size=(ROWS, features))

    digits, words = (
        random.integers(10, size=ROWS),
        random.choice(["red", "green", "blue"], (3, ROWS)),
    )
    yield "100 features of 17 digits, 10 classes", table(normal(100), label=digits)
    yield "10 features of 6 decimals, regression", table(normal(11).round(6))
    yield "784 pixels, 10 classes", table(random.integers(256, size=(ROWS, 784)), label=digits)
    yield "5 features of 4 decimals, 2 classes", table(normal(5).round(4), label=digits % 2)
    text = {"a": words[0], "b": words[1], "label": words[2]}
    yield (
        "20 features of 5 decimals, 2 text columns, text labels",
        table(normal(20).round(5), **text),
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for name, table in tables():
            header, _, body = table.to_csv(index=False).partition("\n")
            path.write_text(f"{header}\n{body * round(BYTES / len(body))}")
            calls = lambda: pd.read_csv(path), lambda: fitbench.load(path).X
            pairs = [[timeit.timeit(call, number=1) for call in calls] for _ in range(PAIRS)]
            theirs, ours = map(statistics.median, zip(*pairs, strict=True))
            ratios = sorted(b / a for a, b in pairs)
            spread = f"{ratios[PAIRS // 2]:.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            print(f"{name}: read_csv {theirs:.2f} s, load {ours:.2f} s, {spread}", flush=True)


if __name__ == "__main__":
    main()
