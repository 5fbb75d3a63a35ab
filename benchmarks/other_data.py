"""`tuned` beside its rivals, on data that no suite can describe.

python benchmarks/other_data.py dependent | nearly-dependent | uneven | untuned | varied
python benchmarks/other_data.py least-squares | tabular-least-squares
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# This folder holds the package without its impls/ and data/, and would hide the installed one.
sys.path.remove(str(Path(__file__).resolve().parent))

import numpy as np
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer, normalize, scale

import fitbench
from fitbench import Array

Case = tuple[str, Array, Array, list[float]]  # a name, X, y and the penalties

LINE_SEARCHERS = ["minimize-lbfgs", "minimize-trust-ncg", "sklearn-newton-cg", "intelex"]
FLOAT32 = [f"{name}[dtype=float32]" for name in (*LINE_SEARCHERS, "sklearn-lbfgs", "pytorch")]
OTHERS = [*LINE_SEARCHERS, "sklearn-newton-cholesky", "sklearn-newton-cholesky[dtype=float32]"]
SVDS = ["lstsq", "sklearn-linear", "sklearn-linear[dtype=float32]"]
RIDGES = ["sklearn-linear[ridge=true]", "sklearn-linear[ridge=true,dtype=float32]"]


def independent() -> Iterator[tuple[Array, Array]]:
    for m, d in (6000, 60), (25_000, 150):
        data = fitbench.load(f"synthetic-classify[rows={m},features={d},separation=1]")
        yield data.X, data.y


def redundant() -> Iterator[tuple[str, Array, Array]]:
    few = [(1000, 20, 2, 2), (100_000, 20, 2, 2), (3000, 400, 2, 2), (20_000, 300, 2, 2)]
    for m, d, i, r in (*few, (5000, 200, 2, 15), (5000, 200, 15, 15)):
        X, y = datasets.make_classification(m, d, n_informative=i, n_redundant=r, random_state=3)
        yield f"make_classification, {i} informative, {r} redundant", X, y


def dependent() -> Iterator[Case]:
    for X, y in independent():
        for name, columns in {
            "A constant column": np.ones((len(X), 1)),
            "A repeated column": X[:, -1:],
            "Five one-hot columns": np.eye(5)[X[:, :5].argmax(axis=1)],
        }.items():
            yield name, np.hstack([columns, X[:, columns.shape[1] :]]), y, [1, 0]
    for name, X, y in redundant():
        yield name, X, y, [1, 0]


def nearly_dependent() -> Iterator[Case]:
    for X, y in independent():
        noise = np.random.default_rng(0).normal(0, 1e-5, (len(X), 1))
        yield "A nearly repeated column", np.hstack([X[:, -1:] + noise, X[:, 1:]]), y, [0]
    for name, X, y in redundant():
        yield name, X.round(4), y, [0]


def drawn(random: np.random.Generator, X: Array, classes: int) -> Array:
    scores = (X - X.mean(axis=0)) @ random.normal(size=(X.shape[1], classes))
    return np.asarray((2 * scores / scores.std() + random.gumbel(size=scores.shape)).argmax(axis=1))


def table(random: np.random.Generator, m: int, d: int, dropped: int = 0) -> Array:
    """A third of the columns are normal. The rest are ten sets of one-hot columns."""
    shares = random.dirichlet(np.ones(d // 15), size=10)
    hot = [random.multinomial(1, share, size=m)[:, dropped:] for share in shares]
    return np.hstack([random.normal(size=(m, d // 3)), *hot])


def uneven() -> Iterator[Case]:
    random = np.random.default_rng(0)
    for m, d in (2000, 60), (10_000, 400), (30_000, 150):
        X = scale(table(random, m, d))
        yield "Ten sets of one-hot columns, standardised", X, drawn(random, X, 2), [1, 0]
    for m, d in (10_000, 400), (4000, 1000):
        X = random.standard_t(3, (m, d))
        yield "Student's t with 3 degrees of freedom", X, drawn(random, X, 2), [1]
    for m, d in (7000, 400), (4000, 1200):
        X, y = datasets.make_classification(m, d, random_state=0)
        yield "make_classification", X, y, [1]
    X, y = datasets.make_classification(5000, 120, n_informative=30, n_redundant=30, random_state=0)
    yield "make_classification, 30 informative, 30 redundant", X, y, [1]


def untuned() -> Iterator[Case]:
    random = np.random.default_rng(0)
    walks = random.normal(size=(8000, 150)).cumsum(axis=1)
    X = scale(walks + random.normal(0, 0.5, walks.shape))
    yield "Noisy random walks, standardised", X, drawn(random, X, 2), [1]
    X, y = datasets.make_blobs(20_000, 25, centers=24, cluster_std=6, random_state=0)
    yield "make_blobs, four blobs to each of 6 classes", X, y % 6, [1]
    X, y = datasets.make_circles(12_000, noise=0.15, factor=0.6, random_state=0)
    X = SplineTransformer(n_knots=20).fit_transform(X)
    yield "Splines of make_circles", X, y, [1]
    X = random.lognormal(4, 1, (40_000, 45)).round(2) * (random.random((40_000, 45)) < 0.6)
    yield "Sums of money, 40% of them zero", X, drawn(random, np.log1p(X), 2), [1]
    X, y = datasets.make_multilabel_classification(6000, 250, n_classes=8, random_state=0)
    X = TfidfTransformer().fit_transform(X).toarray()
    yield "TF-IDF of make_multilabel_classification", X, y[:, 0], [1]


def varied() -> Iterator[Case]:
    random = np.random.default_rng(0)
    traits = random.normal(size=(12_000, 3)) @ random.normal(size=(3, 70)) / 2
    X = (3 + traits + random.normal(size=traits.shape)).round().clip(1, 5)
    yield "Answers from 1 to 5, with three traits behind them", X, drawn(random, X, 2), [1]
    topics = random.dirichlet(np.full(8, 0.5), 6000) @ random.dirichlet(np.full(300, 0.5), 8)
    X = np.log1p(random.poisson(400 * topics))
    yield "Logarithms of word counts, 4 classes", X, drawn(random, X, 4), [1]
    X, y = datasets.make_moons(20_000, noise=0.3, random_state=0)
    X = np.cos(X @ random.normal(0, 2, (2, 120)) + random.uniform(0, 2 * np.pi, 120))
    yield "Random Fourier features of make_moons", X, y, [1]
    X, y = datasets.make_friedman1(10_000, noise=2, random_state=0)
    X = PolynomialFeatures(include_bias=False).fit_transform(X)
    yield "make_friedman1 over its median, with all products", X, 1 * (y > np.median(y)), [1]
    axes = np.linalg.qr(random.normal(size=(384, 384)))[0] / np.arange(1, 385)[:, None] ** 0.3
    X = normalize(random.normal(0.3, 1, (15_000, 384)) @ axes)
    yield "Embeddings of unit length", X, drawn(random, X, 2), [1]
    random = np.random.default_rng(0)  # afresh, as the figures in docs/speed.md are for this draw
    X, y = datasets.make_hastie_10_2(n_samples=12_000, random_state=0)
    yield "make_hastie_10_2 and its squares", np.hstack([X, X**2]), y, [1]
    X = random.dirichlet(np.full(120, 0.3), size=9000) * 100
    yield "Percentages that add up to 100, 3 classes", X, drawn(random, X, 3), [1]
    X, y = datasets.make_gaussian_quantiles(n_samples=15_000, n_features=8, random_state=0)
    yield (
        "A ReLU layer of make_gaussian_quantiles",
        (X @ random.normal(size=(8, 256))).clip(0),
        y,
        [1],
    )
    X = random.integers(3, size=(8000, 500)).astype(float)
    yield "Genotypes of 0, 1 and 2", X, drawn(random, X, 2), [1]
    X = np.lib.stride_tricks.sliding_window_view(random.standard_t(4, 30_089), 90).copy()
    yield "Lags of a heavy-tailed series", X, drawn(random, X, 2), [1]


def least_squares() -> Iterator[Case]:
    tall = (3000, 300), (3000, 1000), (20_000, 300), (20_000, 1000)
    for m, d in *tall, (100, 10_000), (300, 3000), (1000, 3000):
        for correlation in 0, 0.5, 0.9:
            data = fitbench.load(
                f"synthetic-regress[rows={m},features={d},correlation={correlation}]"
            )
            yield f"Correlation {correlation}", data.X, data.y, [float(m < d)]


def tabular_least_squares() -> Iterator[Case]:
    random = np.random.default_rng(0)
    for m, d in (10_000, 100), (100_000, 60):
        for name, X in {
            "One-hot columns": table(random, m, d),
            "One-hot columns, standardised": scale(table(random, m, d)),
            "One-hot columns without the first of each set": table(random, m, d, dropped=1),
            "Rare yes/no columns": 1.0 * (random.random((m, d)) < random.beta(1, 20, d)),
            "Redundant columns": datasets.make_classification(m, d, random_state=0)[0],
        }.items():
            y = scale(X @ random.normal(size=X.shape[1])) + random.normal(0, 0.5, m)
            yield name, X, y, [1, 0]


def main() -> None:
    cases, model, rivals = {
        "dependent": (dependent, "logistic", FLOAT32),
        "nearly-dependent": (nearly_dependent, "logistic", FLOAT32 + OTHERS),
        "uneven": (uneven, "logistic", FLOAT32),
        "untuned": (untuned, "logistic", FLOAT32 + OTHERS),  # where float32 may fall short
        "varied": (varied, "logistic", FLOAT32 + OTHERS),
        "least-squares": (least_squares, "linear", RIDGES),
        "tabular-least-squares": (tabular_least_squares, "linear", RIDGES + SVDS),
    }[sys.argv[1]]
    for name, X, y, l2 in cases():
        with tempfile.TemporaryDirectory() as out:
            run = fitbench.run(X, y, model=model, backends=["tuned", *rivals], l2=l2, out=out)
        for row in run.results.query("backend == 'tuned'").itertuples():
            ratio = f"{row.speedup:.2f} ({row.speedup_lo:.2f} to {row.speedup_hi:.2f})"
            case = f"{name}, {row.rows}×{row.features}, λ = {row.l2:g}"
            print(f"{case}: {row.status}, {ratio} over {row.baseline}", flush=True)


if __name__ == "__main__":
    main()
