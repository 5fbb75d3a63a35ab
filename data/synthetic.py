"""Seeded data of any size, with knobs for what makes a fit easy or hard."""

import math

import numpy as np

from fitbench import Array, InputError, dataset

_BLOCK = 2**17  # values made at a time, so that each step finds them in the processor's cache


@dataset("synthetic-regress", task="regress")
def synthetic_regress(
    *,
    rows: int = 10_000,
    features: int = 100,
    noise: float = 0.5,
    correlation: float = 0.0,
    spread: float = 1.0,
    offset: float = 0.0,
    density: float = 1.0,
    seed: int = 0,
) -> tuple[Array, Array]:
    """A linear function of Gaussian features, plus noise."""
    _require(noise >= 0, "noise must be 0 or more")
    random = _generator(seed)
    X = _features(random, rows, features, correlation, density)
    weights = random.standard_normal(features) / math.sqrt(features * density)
    y = X @ weights + 1 + noise * random.standard_normal(rows)
    return _in_units(X, spread, offset), y


@dataset("synthetic-classify", task="classify")
def synthetic_classify(
    *,
    rows: int = 10_000,
    features: int = 100,
    classes: int = 2,
    separation: float = 2.0,
    imbalance: float = 1.0,
    correlation: float = 0.0,
    spread: float = 1.0,
    offset: float = 0.0,
    density: float = 1.0,
    seed: int = 0,
) -> tuple[Array, Array]:
    """Overlapping Gaussian clouds, one for each class."""
    _require(2 <= classes <= rows, "classes must be from 2 to the number of rows")
    _require(separation >= 0, "separation must be 0 or more")
    _require(imbalance >= 1, "imbalance must be 1 or more")
    random = _generator(seed)
    X = _features(random, rows, features, correlation, density)
    y = random.permutation(_labels(rows, classes, imbalance))
    # Two centres lie about `separation` standard deviations apart, in the non-zero features.
    centres = random.standard_normal((classes, features))
    centres *= separation / math.sqrt(2 * features * density)
    for block in _blocks(X):
        X[block] += centres[y[block]] * (X[block] != 0)
    return _in_units(X, spread, offset), y


def _features(
    random: np.random.Generator, rows: int, features: int, correlation: float, density: float
) -> Array:
    """Unit normals; columns i and j are correlated by correlation^|i - j|."""
    _require(rows >= 2 and features >= 1, "rows must be 2 or more, and features 1 or more")
    _require(0 <= correlation < 1, "correlation must be from 0 to under 1")
    _require(0 < density <= 1, "density must be over 0 and at most 1")
    X = random.standard_normal((rows, features))
    for block in _blocks(X):
        part = X[block]
        if correlation:
            part[:, 1:] *= math.sqrt(1 - correlation**2)
            for column in range(1, features):
                part[:, column] += correlation * part[:, column - 1]
        if density < 1:
            part[random.random(part.shape) >= density] = 0
    return X


def _labels(rows: int, classes: int, imbalance: float) -> Array:
    """Every class at least once; the first is `imbalance` times as common as the last."""
    shares = np.geomspace(imbalance, 1, classes).cumsum()
    ends = np.round(shares / shares[-1] * (rows - classes)).astype(np.int64)
    return np.repeat(np.arange(classes), np.diff(ends, prepend=0) + 1)


def _in_units(X: Array, spread: float, offset: float) -> Array:
    """Shift the columns by `offset` standard deviations, and scale them from 1 to `spread`."""
    _require(spread >= 1, "spread must be 1 or more")
    X += offset
    X *= np.geomspace(1, spread, X.shape[1])
    return X


def _blocks(X: Array) -> list[slice]:
    step = max(_BLOCK // X.shape[1], 256)
    return [slice(start, start + step) for start in range(0, len(X), step)]


def _generator(seed: int) -> np.random.Generator:
    _require(seed >= 0, "seed must be 0 or more")
    return np.random.default_rng(seed)


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(f"synthetic data: {message}")
