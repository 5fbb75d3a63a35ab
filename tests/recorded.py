"""Builders of recorded runs, for testing whatever reads them without timing anything."""

import base64
import math
from itertools import product

import numpy as np

from fitbench.cache import digest
from fitbench.tables import saved
from fitbench.tables.records import FORMAT, Case, Comparison, Manifest, Point, Sample
from fitbench.tables.run import read

ENVIRONMENT = {
    "cpu": "Test CPU",
    "cores": 2,
    "memory_gb": 8,
    "os": "Linux 6.1 x86_64",
    "python": "CPython 3.11.7",
    "packages": {"numpy": "2.2.0"},
    "blas": ["openblas 0.3.30"],
    "hash": "0",
}
HOSTILE_NAMES = [
    "<script>alert(1)</script><img src=x onerror=alert(2)>",
    "a|b **bold** `code` [link](x) $x^2$ &amp; _it_ ~~no~~ \\",
    "=1+1 \"quoted\" 'too' {{ 7 * 7 }} ]]> -->",
    "ロジスティック回帰の非常に長い名前のソルバー実装その一" * 2,
    "حل سريع للانحدار \u202e\x1b[31m\x00",
    "Быстрый-решатель-Шишкина",
    "W" * 200,
]


def case(label, seconds=1.0, *, rounds=11, noise=0.01, **fields):
    """A case that met its target. Its timings have the median `seconds`, and vary by ±`noise`."""
    backend, _, params = label.partition("[") if label.endswith("]") else (label, "", "")
    swings = [0.0] * (rounds % 2) + [noise, -noise] * (rounds // 2)
    samples = [Sample(i, 1, seconds * math.exp(s), seconds / 100) for i, s in enumerate(swings)]
    gaps = [(0.01, 1.0), (0.1, 0.1), (0.3, 1e-3), (0.6, 1e-5), (1, 5e-7)]
    defaults = {
        "stage": "done" if rounds else "searched",
        "status": "ok",
        "message": "",
        "objective": 0.5,
        "gap": 5e-7,
        "train_score": 0.91,
        "test_score": 0.9,
        "peak_mb": 10.0,
        "single_s": seconds,
        "samples": samples,
        "curve": [Point(share * seconds, gap) for share, gap in gaps],
    }
    return Case(backend, params[:-1], **defaults | fields)


def short(label, seconds=1.0, gap=0.01, **fields):
    message = f"ended {gap:.2g} above the target, relative"
    curve = [Point(seconds / 10, 1 + gap), Point(seconds, gap)]
    return case(label, seconds, status="short", message=message, gap=gap, curve=curve, **fields)


def failed(label, status="error", message="ValueError: no", **fields):
    return Case(label, stage="done", status=status, message=message, **fields)


def comparison(*cases, **fields):
    """Logistic regression on `toy`, unless `fields` say otherwise."""
    identity = {
        "task": "classify",
        "dataset": "toy",
        "model": "logistic",
        "rows": 1000,
        "features": 10,
        "l2": 1.0,
        "intercept": True,
        "threads": 1,
        "seed": 0,
        "data_hash": "0",
    }
    defaults = {
        "id": digest({key: fields.get(key, value) for key, value in identity.items()})[:12],
        "budget_s": 5.0,
        "timeout_s": 60.0,
        "description": "1,000 rows, 10 features, 2 classes",
        "classes": ["no", "yes"],
        "held_out": "split",
        "target": 0.5,
        "tolerance": 1e-6,
        "environment": ENVIRONMENT,
    }
    return Comparison(**identity | defaults | fields, cases=list(cases))


def saved_run(folder, *comparisons, **fields):
    """Save these comparisons as a run, and open it. `fields` go to the manifest."""
    keys = ("id", "task", "dataset", "model", "data_hash", "threads", "seed")
    defaults = {
        "format": FORMAT,
        "fitbench": "0.1.0",
        "created": "2027-01-01T12:00:00Z",
        "command": "fitbench run --data toy",
        "settings": {"data": "toy"},
        "environment": ENVIRONMENT,
        "comparisons": [{key: getattr(record, key) for key in keys} for record in comparisons],
    }
    saved.write_manifest(folder, Manifest(**defaults | fields))
    for record in comparisons:
        saved.write_comparison(folder, record)
    return read(folder)


def crowded_run(folder):
    """Forty backends with every status. Each of the users' texts is hostile or not Latin."""
    cases = [
        case(name, 0.01 * 3**i, test_score=0.8 + i / 50) for i, name in enumerate(HOSTILE_NAMES)
    ]
    cases[-1].confusion = [[9000 * (i == j) + i * j for j in range(7)] for i in range(7)]
    cases += [case(f"peer-{i}[rate=0.{i}]", 0.02 * 1.3**i, test_score=0.7) for i in range(28)]
    cases += [short("slow", 5.0, test_score=0.6)]
    text = " ".join(HOSTILE_NAMES)
    statuses = ("diverged", "timeout", "error", "skipped")
    cases += [failed(s, s, text, traceback=f"```\n</pre></details>\n{s} {text}") for s in statuses]
    about = {"description": text, "notes": [text], "credit": text, "classes": HOSTILE_NAMES}
    record = comparison(*cases, dataset=f"../{text}", **about)
    return saved_run(folder, record, warnings=[text], command=f"fitbench run --data '{text}'")


def study_run(folder, peers=8):
    """Two datasets, five sizes and five seeds: 50 cases for each backend.

    `nimble` takes 1 µs a row. `steady` takes 20 ms + 0.01 µs a row, and so wins on large data.
    """
    records = []
    sizes = (500, 5000, 50_000, 500_000, 5_000_000)
    for dataset, rows, seed in product(("toy", "other-toy"), sizes, range(5)):
        times = {"nimble": 1e-6 * rows, "steady": 0.02 + 1e-8 * rows}
        times |= {f"peer-{i}": 0.001 * i + 2e-6 * i * rows for i in range(1, peers + 1)}
        cases = [
            case(
                name, seconds, peak_mb=rows * (i + 1) / 1e4, test_score=0.9 - seed * (i + 1) / 1000
            )
            if seconds < 50
            else failed(name, "timeout", "took over 60 s")
            for i, (name, seconds) in enumerate(times.items())
        ]
        records.append(comparison(*cases, dataset=dataset, rows=rows, seed=seed))
    return saved_run(folder, *records)


def pictured_run(folder):
    """Every kind of exhibit: pictures for two models, a forward pass, and a fitted line."""
    random = np.random.default_rng(0)

    def pictures(count):
        pixels = random.integers(0, 256, (count, 6, 4), np.uint8)
        return {"shape": list(pixels.shape), "pixels": base64.b64encode(pixels).decode()}

    mistakes = pictures(3) | {"true": [0, 1, 1], "predicted": [1, 0, 0]}
    seen = {
        "confusion": [[45, 5], [5, 45]],
        "exhibits": {"weights": pictures(1), "mistakes": mistakes},
    }
    glyphs = {"dataset": "glyphs", "exhibits": {"samples": pictures(20)}}
    logistic = [
        case("tuned", 0.1, peak_mb=30.0, **seen),
        case("lbfgs[dtype=float32]", 0.9, peak_mb=4.0),
        case("newton", 2.0, peak_mb=200.0),
        short("gd", 8.0, peak_mb=10.0),
        failed("absent", "skipped", "needs a library"),
    ]
    network = case("mlp", 4.0, gap=-0.2, train_score=1.0, test_score=0.93)
    forward = case("tuned", gap=0.0, test_score=None, curve=[])
    forward.samples = [Sample(i, 1, None, 0.003) for i in range(5)]
    descent = case("gd", exhibits={"line": [0, 2], "steps": [[0, 0], [0, 1.5], [0, 1.9]]})
    line = {"points": {"x": [0.1, 0.5, 0.9], "y": [0.3, 0.9, 1.8]}, "true_line": [0, 2]}
    return saved_run(
        folder,
        comparison(*logistic, **glyphs),
        comparison(network, model="network", **glyphs),
        comparison(forward, task="forward", model="network", tolerance=0.0, **glyphs),
        comparison(descent, task="regress", model="linear", dataset="line", exhibits=line),
    )
