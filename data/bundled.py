"""The small datasets that come with scikit-learn."""

from fitbench import Array, cached, dataset


@dataset(
    "digits-8x8",
    task="classify",
    target="digit",
    image_shape=(8, 8),
    credit="Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (UCI).",
)
def digits_8x8() -> tuple[Array, Array]:
    """1797 handwritten digits of 8×8 pixels."""
    return _bundled("digits")


@dataset(
    "breast-cancer",
    task="classify",
    target="diagnosis",
    notes=("The label 0 stands for malignant, and 1 for benign.",),
    credit="Breast Cancer Wisconsin, by W. Wolberg, W. N. Street and O. Mangasarian (UCI).",
)
def breast_cancer() -> tuple[Array, Array]:
    """569 tumours with 30 measurements on very different scales."""
    return _bundled("breast_cancer")


@dataset(
    "diabetes",
    task="regress",
    target="progression",
    credit='From "Least Angle Regression", by Efron, Hastie, Johnstone and Tibshirani (2004).',
)
def diabetes() -> tuple[Array, Array]:
    """442 patients with 10 measurements, and their disease a year later."""
    return _bundled("diabetes")


def _bundled(name: str) -> tuple[Array, Array]:
    """Cached, because importing scikit-learn takes far longer than reading the data."""

    def build() -> dict[str, Array]:
        import sklearn.datasets

        X, y = getattr(sklearn.datasets, f"load_{name}")(return_X_y=True)
        return {"X": X, "y": y}

    arrays = cached(f"sklearn-{name}-1", build)
    return arrays["X"], arrays["y"]
