"""Runs the real command, as a user would."""

import subprocess
import sys
import textwrap

import pandas as pd

COMMAND = [sys.executable, "-m", "fitbench"]
# A small budget keeps the timed rounds to their fewest.
LINE = ["--data", "line", "--model", "linear", "--budget", "0.2"]
EXACT = """
import numpy as np
from fitbench import backend

def exact(problem):
    X = np.column_stack([np.ones(len(problem.X)), problem.X]) if problem.intercept else problem.X
    return np.linalg.lstsq(X, problem.y)[0]
"""


def fitbench(*args, cwd, **options):
    command = [*COMMAND, *map(str, args)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=480, **options)


def results(folder):
    table = pd.read_csv(folder / "results.csv", dtype={"message": str}, index_col="label")
    return table.fillna({"message": ""})


def backend_file(path, prelude="", models=("linear",), signature="problem", **bodies):
    """One backend for each keyword. Its body can call `exact(problem)`."""
    source = EXACT + textwrap.dedent(prelude)
    for name, body in bodies.items():
        body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
        source += f'\n@backend("{name}", models={list(models)})\ndef {name}({signature}):\n{body}\n'
    path.write_text(source)
    return path
