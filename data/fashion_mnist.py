"""Fashion-MNIST, from its original IDX files."""

from dataclasses import replace
from pathlib import Path

from fitbench import Dataset, InputError, dataset, load


@dataset(
    "fashion-mnist",
    task="classify",
    target="garment",
    image_shape=(28, 28),
    credit="Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf, Zalando (MIT licence).",
)
def fashion_mnist(
    *, scaled: bool = False, folder: str = "/usr/share/datasets/fashion-mnist"
) -> Dataset:
    """60,000 pictures of clothes, 28×28, and 10,000 to test; needs the files."""
    train, test = (Path(folder, f"{part}-images-idx3-ubyte.gz") for part in ("train", "t10k"))
    if not train.expanduser().exists():
        raise InputError(
            f"Fashion-MNIST is not in {folder}; run `apt install dataset-fashion-mnist`, or "
            "download its four .gz files and pass fashion-mnist[folder=PATH]"
        )
    data = load(train, task="classify", test_data=test)
    if not (scaled and data.test):
        return replace(data, notes=("Pixels run from 0 to 255, as in the files.",))
    test_raw, test_codes = data.test
    notes = ("Pixels are divided by 255.",)
    return replace(data, raw=data.raw / 255, test=(test_raw / 255, test_codes), notes=notes)
