"""Opening a file, and handing it to the library that reads its format."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import InputError
from .arrays import named_table, pair_table
from .limits import check_size
from .matlab import read_variables
from .roles import Request
from .sheets import read_workbook
from .table import Table, frame_table
from .text import read_text
from .wording import brief, count, listing

_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_EXTRAS = {"pyarrow": "parquet", "python_calamine": "xlsx", "h5py": "hdf5"}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
_UNREAD = (".json", ".jsonl", ".arff", ".h5", ".hdf5", ".feather", ".tar", ".tgz", ".zst", ".7z")
_IDX = re.compile(r"idx\d-\w+$|-ubyte$|\.idx\d?$")
_LIBSVM = re.compile(rb"^[-+]?[\d.]+(?:[ \t]+(?:qid|\d+):[-+.\deE]+)+\s*(?:#.*)?$", re.MULTILINE)


def read_file(path: Path, request: Request) -> Table:
    with _open(path) as (file, name):
        suffix = Path(name).suffix
        if suffix in (".npz", ".npy", ".mat"):
            return named_table(_named_arrays(file, suffix), request)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(file)
        if suffix in _WORKBOOKS:
            return read_workbook(file, request)
        if _IDX.search(name):
            return _read_idx(file, path)
        if suffix in (".svm", ".libsvm", ".svmlight") or _is_libsvm(file):
            return _read_libsvm(file, request)
        with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
            return read_text(text, request, path if name == path.name.lower() else None)


def read_arrays(path: Path) -> dict[str, Any]:
    with _open(path) as (file, name):
        if not name.endswith((".npz", ".mat")):
            raise InputError("it must be a .mat or .npz file")
        return _named_arrays(file, Path(name).suffix)


@contextmanager
def _open(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """The uncompressed bytes and their name. Whatever goes wrong becomes an InputError."""
    try:
        if not path.is_file():
            raise InputError("it is not a regular file" if path.exists() else "no such file")
        if not path.stat().st_size:
            raise InputError("it is empty; save it again with the features and the target")
        file, name = _uncompressed(path)
        with file:
            if name.endswith(_PICKLES):
                raise InputError("a pickle can run code, and is never read; save CSV or .npz")
            if name.endswith(_UNREAD):
                raise InputError("this format is not read; save CSV, Parquet, xlsx, .npz or .mat")
            yield file, name
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8") from None
    except Exception as error:  # each library has its own ways to fail on a damaged file
        module = (error.name or "").partition(".")[0] if isinstance(error, ImportError) else ""
        if module in _EXTRAS:
            raise InputError(
                f"reading it needs `pip install 'fitbench[{_EXTRAS[module]}]'`"
            ) from None
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"cannot read it: {brief(reason, 200)}") from error


def _uncompressed(path: Path) -> tuple[IO[bytes], str]:
    suffix = path.suffix.lower()
    if suffix in _COMPRESSED:
        return _COMPRESSED[suffix](path), path.stem.lower()
    if suffix != ".zip":
        return path.open("rb"), path.name.lower()
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise InputError(f"it holds {count(len(names), 'file')} ({listing(names)}); unzip it")
        return archive.open(names[0]), names[0].lower()


def _named_arrays(file: IO[bytes], suffix: str) -> dict[str, Any]:
    if suffix == ".mat":
        return read_variables(file)
    try:
        saved = np.load(file, allow_pickle=False)
        if isinstance(saved, np.ndarray):
            return {"X": saved}
        for member in saved.zip.infolist():
            check_size(member.file_size // 8, 1)
        return dict(saved)
    except ValueError as error:
        if "pickle" in str(error):
            raise InputError(
                "it is damaged or holds Python objects, which are never unpickled; "
                "save plain arrays, with text as y.astype(str)"
            ) from None
        raise


def _read_parquet(file: IO[bytes]) -> Table:
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file)
    check_size(parquet.metadata.num_rows, parquet.metadata.num_columns)
    return frame_table(parquet.read().to_pandas())


def _read_idx(file: IO[bytes], path: Path) -> Table:
    from idx2numpy import convert_from_file

    labels = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    if labels == path:
        raise InputError("give the images file, such as train-images-idx3-ubyte.gz")
    if not labels.exists():
        raise InputError(f"its labels must be beside it, in {labels.name}")
    with _open(labels) as (label_file, _):
        return pair_table(convert_from_file(file), convert_from_file(label_file), "label")


def _is_libsvm(file: IO[bytes]) -> bool:
    """These files often have no suffix, or .txt."""
    lines = [line for line in file.readlines(2**12) if not line.startswith(b"#")]
    file.seek(0)
    paired = [line for line in lines if len(line.split()) > 1]
    return bool(paired) and all(map(_LIBSVM.match, paired))


def _read_libsvm(file: IO[bytes], request: Request) -> Table:
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(file, zero_based=True)
    first, notes = int(0 not in X.indices), []
    if request.training:
        # A sparse file shows neither its width nor whether it counts from 0.
        train = request.training[0]
        first = {"feature 0": 0, "feature 1": 1}.get(train.name(0), first)
        entries = X.nnz
        X.resize(len(y), first + len(train.columns) - 1)
        if entries := entries - X[:, first:].nnz:
            notes.append(f"Left out {count(entries, 'value')} of features not seen in training.")
    table = pair_table(X[:, first:], y, "label")
    if request.training:
        return replace(table, notes=tuple(notes))
    return replace(table, names=[*(f"feature {n}" for n in range(first, X.shape[1])), "label"])
