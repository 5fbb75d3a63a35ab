"""Workbooks, Parquet, NumPy, MATLAB, libsvm and IDX files, and arrays in memory."""

import gzip
import pickle
import sys

import h5py
import idx2numpy
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import savemat
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.datasets import dump_svmlight_file

from fitbench import InputError, load
from fitbench.inputs.loading import load_weights

X = np.array([[1.5, 0, 2], [0, 3, 4], [5, 6, 0], [7, 0, 8.25]])
Y = np.array([0, 1, 1, 0])


def save_frame(path, X, y):
    frame = pd.DataFrame(X).add_prefix("x").assign(t=y)
    if path.suffix == ".parquet":
        frame.set_axis(frame.index[::-1] ** 2).to_parquet(path)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, engine="openpyxl")
    else:
        frame.to_csv(path, sep="\t" if ".tsv" in path.name else ",")


def save_v73(path, **variables):
    """MATLAB's layout: HDF5 after a 512-byte header, with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if sparse.issparse(value):
                group = file.create_group(name)
                group.attrs["MATLAB_sparse"] = value.shape[0]
                group.update(data=value.data, ir=value.indices, jc=value.indptr)
            elif isinstance(value, list):
                for n, text in enumerate(value):
                    file[f"#refs#/{n}"] = np.array([[ord(char)] for char in text], np.uint16)
                    file[f"#refs#/{n}"].attrs["MATLAB_class"] = np.bytes_("char")
                file[name] = [[file[f"#refs#/{n}"].ref for n in range(len(value))]]
                file[name].attrs["MATLAB_class"] = np.bytes_("cell")
            else:
                file[name] = np.atleast_2d(value).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_idx(path, X, y):
    labels = path.with_name("a-labels-idx1-ubyte.gz")
    path.write_bytes(gzip.compress(idx2numpy.convert_to_string(X[:, None])))
    labels.write_bytes(gzip.compress(idx2numpy.convert_to_string(y.astype(np.uint8))))


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


WRITERS = {
    **dict.fromkeys(["a.csv.gz", "a.tsv.bz2", "a.csv.xz", "a.csv.zip"], save_frame),
    **dict.fromkeys(["a.parquet", "a.xlsx"], save_frame),
    "a.txt": lambda path, X, y: np.savetxt(path, np.c_[X, y]),
    "a.npy": lambda path, X, y: np.save(path, np.c_[X, y]),
    "a.npz": lambda path, X, y: np.savez(path, labels=y, data=X, other=X + 1),
    "unnamed.npz": lambda path, X, y: np.savez(path, y, X),
    "a.MAT": lambda path, X, y: savemat(path, {"X": X, "y": y}, appendmat=False),
    "v4.mat": lambda path, X, y: savemat(path, {"X": X, "y": y}, format="4"),
    "sparse.mat": lambda path, X, y: savemat(path, {"X": sparse.csc_array(X), "y": y[:, None]}),
    "struct.mat": lambda path, X, y: savemat(path, {"set": {"X": X, "y": y}}),
    "v73.mat": lambda path, X, y: save_v73(path, X=X, y=y),
    "sparse73.mat": lambda path, X, y: save_v73(path, X=sparse.csc_array(X), y=y),
    "from0.svm": lambda path, X, y: dump_svmlight_file(X, y, str(path)),
    "from1": lambda path, X, y: dump_svmlight_file(X, y, str(path), zero_based=False, comment="c"),
    "a-images-idx3-ubyte.gz": save_idx,
}


@pytest.mark.parametrize("name", WRITERS)
@settings(derandomize=True, deadline=None, max_examples=5)
@given(rows=st.integers(2, 9), features=st.integers(2, 5), seed=st.integers(0, 999))
def test_round_trip(tmp_path_factory, name, rows, features, seed):
    random, path = np.random.default_rng(seed), tmp_path_factory.mktemp("trip") / name
    X = random.normal(size=(rows, features)) * 10.0 ** random.integers(-9, 9, features)
    X[1:][random.random((rows - 1, features)) < 0.3] = 0
    y = random.permutation(rows) % 2
    WRITERS[name](path, X, y)
    data = load(path, test_data=path)
    assert_allclose(data.X, X, rtol=1e-15)  # libsvm and xlsx are written with 16 digits
    assert data.X.flags.c_contiguous and data.name == name and data.task == "classify"
    assert_array_equal(data.codes, y)
    assert_array_equal(data.holdout(0).X_test, data.X)


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ("a.txt", "from1")])
def test_damaged_file_gives_one_line(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path, X, Y)
    for damaged in path.read_bytes()[:15], b"":
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=f"^{name}: [^\n]+$"):
            load(path)


@pytest.mark.parametrize("name", WRITERS)
def test_data_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name, X, Y)
    monkeypatch.setenv("FITBENCH_MAX_DATA_MB", "0")
    with pytest.raises(InputError, match="the limit is 0 MB"):
        load(tmp_path / name)


def test_huge_sparse_data_is_refused_before_it_is_dense(tmp_path):
    (tmp_path / "wide.txt").write_text("1 1:1 2000000000:1\n0 2:1\n" * 500)
    with pytest.raises(InputError, match="FITBENCH_MAX_DATA_MB"):
        load(tmp_path / "wide.txt")


@pytest.mark.parametrize("shape", [(4,), (4, 1), (1, 4)])
@pytest.mark.parametrize("dtype", [np.uint8, bool, np.int64, np.float32])
def test_label_shapes_and_types_give_the_same_data(tmp_path, shape, dtype):
    y = Y.astype(dtype).reshape(shape)
    savemat(tmp_path / "a.mat", {"X": X, "y": y})
    for data in load((X, y)), load(tmp_path / "a.mat"):
        assert data.codes.dtype == np.int64 and data.codes.tolist() == data.y.tolist() == [*Y]


@pytest.mark.parametrize(
    "source",
    [
        (X.tolist(), Y.tolist()),
        (X.T, Y),
        (X.astype(object), np.eye(2)[Y]),
        (sparse.csr_array(X), Y),
        (pd.DataFrame(X), pd.Series(Y)),
        (pd.DataFrame(X).convert_dtypes(), pd.DataFrame({"t": Y})),
        pd.DataFrame(X).assign(t=pd.Categorical(Y)),
        pd.DataFrame(np.c_[X, Y]),
        np.c_[X, Y],
    ],
)
def test_arrays_and_frames(source):
    data = load(source, test_data=(X, Y))
    assert_array_equal(data.X, X)
    assert_array_equal(data.holdout(0).X_test, X)
    assert data.codes.tolist() == data.holdout(0).y_test.tolist() == [*Y]


def test_frame_types():
    frame = pd.DataFrame({"flag": Y == 1, "zone": pd.Categorical([30, 4, 5, 4]), "t": [*"abab"]})
    assert load(frame).X.tolist() == [[0, 0, 0, 1], [1, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0]]


def test_loading_leaves_the_arrays_alone():
    given = np.where(X == 0, np.inf, X)
    assert np.isfinite(load((given, Y), missing="mean", standardize=True).X).all()
    assert_array_equal(given, np.where(X == 0, np.inf, X))


def test_test_rows_for_a_builtin():
    data = load("line", test_data=([[0.5]], [1.25]))
    assert data.holdout(0).y_test.tolist() == [1.25] and not data.intercept
    assert load("line", test_data="line").holdout(0).given


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((X, Y[:2]), "X has 4 rows but y has 2"),
        ((X, X), r"y has shape \(4, 3\)"),
        ((X * 1j, Y), "complex"),
        ((X[:0], Y[:0]), "no data"),
        (([[1, 2], [3]], [0, 1]), "different lengths"),
        ((np.where(X == 3, np.nan, X), Y), "row 2, column 2: the value is missing.*--missing"),
        ((np.ma.masked_equal(X, 3), Y), "row 2, column 2: the value is missing"),
        ((X, [0, 1, np.nan, 1]), "row 3, column 'y': the value is missing"),
        ((X, ["a", "b", None, "b"]), "row 3, column 'y': the value is missing"),
        ((X, ["a", "b", np.nan, "b"]), "row 3, column 'y': the value is missing"),
        ((pd.DataFrame(X), pd.Series(Y)[::-1]), "different orders"),
        ((pd.DataFrame({"x": Y + 1, "t": Y}), pd.Series(Y, name="t")), "among the features"),
        (pd.DataFrame({"day": pd.date_range("2024", periods=4), "t": Y}), "--drop day"),
        (pd.DataFrame({"bag": [[1], [2], [4], [3]], "t": Y}), "--drop bag"),
        (pd.DataFrame(), "no column"),
        (42, "give a name, a path"),
        ("absent.csv", "absent.csv: no such file"),
        (".", "not a regular file"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(InputError, match=message):
        load(source)


def test_named_arrays(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, x_train=X, y_train=Y, x_test=X[:1], y_test=Y[:1])
    assert load(path).holdout(0).X_test.tolist() == [X[0].tolist()]
    np.savez(path, pixels=X, Age=Y + 0.5, sex=Y)
    assert load(path, target="age").y.tolist() == [*(Y + 0.5)]
    with pytest.raises(InputError, match=r"\(pixels, Age, sex\).*--target"):
        load(path)


def test_matlab_text_labels(tmp_path):
    labels = ["cat", "horse", "horse", "cat"]
    savemat(tmp_path / "cell.mat", {"X": X, "y": np.array(labels, object)})
    savemat(tmp_path / "char.mat", {"X": X, "y": labels})
    save_v73(tmp_path / "cell73.mat", X=X, y=labels)
    assert [load(path).y.tolist() for path in tmp_path.iterdir()] == [labels] * 3


def test_octave_text_says_how_to_save(tmp_path):
    (tmp_path / "a.mat").write_text("# Created by Octave 9\n# name: X\n# type: scalar\n1\n")
    with pytest.raises(InputError, match="save -v7"):
        load(tmp_path / "a.mat")


def test_nothing_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "a.npz", X=X, y=np.array([Trap()] * 4))
    for name in "a.pkl", "a.npy":
        (tmp_path / name).write_bytes(pickle.dumps(Trap()))
    for path in list(tmp_path.iterdir()):
        with pytest.raises(InputError, match="pickle"):
            load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("a.parquet", "pyarrow.parquet", "parquet"),
        ("a.xlsx", "python_calamine", "xlsx"),
        ("v73.mat", "h5py", "hdf5"),
    ],
)
def test_absent_extra_is_named(tmp_path, monkeypatch, name, module, extra):
    WRITERS[name](tmp_path / name, X, Y)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"fitbench\[{extra}\]"):
        load(tmp_path / name)


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        ("+1 1:1 3:1\n-1 2:1\n", "1 2:5\n", [0, 5, 0]),
        ("+1 0:1 2:1\n-1 1:1\n", "1 2:5\n", [0, 0, 5]),
        ("+1 1:1 3:1\n-1 2:1\n", "1 1:5 9:1\n", [5, 0, 0]),
    ],
)
def test_libsvm_test_file_takes_the_training_width(tmp_path, train, test, expected):
    (tmp_path / "a").write_text(train)
    (tmp_path / "a.t").write_text(test)
    split = load(tmp_path / "a", test_data=tmp_path / "a.t").holdout(0)
    assert split.X_test.tolist() == [expected] and split.y_test.tolist() == [1]


def test_workbook_as_people_lay_it_out(tmp_path):
    rows = [["x", "z", "t"], [1.234, "1,5", "01"], [], [2, "2.000", 1], ["Total", 2001.5]]
    sheet = [["Results"], [], *([None, *row] for row in rows)]
    data = load(save_workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Data=sheet))
    assert data.X.tolist() == [[1.234, 1.5], [2, 2000]] and data.y.tolist() == ["01", "1"]
    assert data.notes[0] == "Read the sheet 'Data'."


def test_workbook_doubts_are_not_guessed(tmp_path):
    one, two = [["x", "t"], [1, 0], [2, 1]], [["x", "t"], [0.5, 0], ["2.104", 1]]
    path = save_workbook(tmp_path / "a.xlsx", One=one, Two=two)
    for sheet, message in (
        (None, "--sheet.*One, Two"),
        ("x", "One, Two"),
        ("two", "row 3.*--decimal"),
    ):
        with pytest.raises(InputError, match=message):
            load(path, sheet=sheet)
    assert load(path, sheet="Two", decimal="comma").X.tolist() == [[0.5], [2104]]


def test_weights(tmp_path):
    path, first, second = tmp_path / "w.npz", np.ones((2, 4), np.float32), np.ones((1, 3))
    np.savez(path, theta1=first, THETA2=second)
    assert [(w.shape, w.dtype) for w in load_weights(path)] == [((2, 4), float), ((1, 3), float)]
    for arrays, message in [
        ({"W": first}, "must hold Theta1 and Theta2, but holds: W"),
        ({"Theta1": first, "Theta2": first}, "Theta2 has 4 columns, but needs 3"),
        ({"Theta1": first * np.nan, "Theta2": second}, "finite"),
    ]:
        np.savez(path, **arrays)
        with pytest.raises(InputError, match=message):
            load_weights(path)


def with_ones(X):
    return np.c_[np.ones(len(X)), X]


def fit_logistic(data, l2):
    """The objective and the weights, by a solve that shares no code with fitbench."""
    A, rows = sparse.csr_array(with_ones(data.X)), len(data.X)

    def cost(w):
        z, shrunk = A @ w, np.r_[0, w[1:]]
        loss = np.sum(np.logaddexp(0, z) - data.codes * z) + l2 * shrunk @ shrunk / 2
        return loss / rows, (A.T @ (expit(z) - data.codes) + l2 * shrunk) / rows

    options = {"gtol": 1e-9, "ftol": 0}
    fit = minimize(cost, np.zeros(A.shape[1]), jac=True, method="L-BFGS-B", options=options)
    return fit.fun, fit.x


def test_course_regression_file(course_file):
    data = load(course_file("ex1data1.txt"))
    weights, residual, *_ = np.linalg.lstsq(with_ones(data.X), data.y)
    assert data.task == "regress"
    assert_allclose([*weights, *residual / 97], [-3.895781, 1.193034, 8.953943], atol=1e-6)


def test_course_classification_file(course_file):
    data = load(course_file("ex2data1.txt"))
    objective, w = fit_logistic(data, l2=0)
    assert objective == pytest.approx(0.203498, abs=1e-6)
    assert np.mean((with_ones(data.X) @ w > 0) == data.codes) == 0.89


def test_course_spam_files(course_file):
    data = load(course_file("spamTrain.mat"), test_data=course_file("spamTest.mat"))
    (objective, w), split = fit_logistic(data, l2=1), data.holdout(0)
    assert objective == pytest.approx(0.0270678246, abs=1e-9)
    assert np.mean((with_ones(data.X) @ w > 0) == data.codes) == 0.99975
    assert np.mean((with_ones(split.X_test) @ w > 0) == split.y_test) == 0.994


def test_course_weights(course_file):
    (first, second), data = load_weights(course_file("ex3weights.mat")), load("digits")
    outputs = with_ones(expit(with_ones(data.X) @ first.T)) @ second.T
    assert np.mean(outputs.argmax(axis=1) == data.codes) == 0.9752
