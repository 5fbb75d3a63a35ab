"""The variables of a MATLAB file, as arrays by name."""

import math
from typing import IO, Any

import numpy as np

from ..errors import InputError
from .limits import check_size


def read_variables(file: IO[bytes]) -> dict[str, Any]:
    from scipy.io import matlab

    start = file.read(10)
    file.seek(0)
    if start.startswith(b"#") or (start.isascii() and start.decode().strip()[:1].isdecimal()):
        raise InputError(
            "it is a text file, not a binary .mat; in Octave or MATLAB, write it with "
            "`save -v7 data.mat X y`"
        )
    if start.startswith(b"\x89HDF"):
        raise InputError("it is plain HDF5; in Octave, write it with `save -v7 data.mat X y`")
    if matlab.matfile_version(file)[0] == 2:
        return _read_hdf5(file)
    for _, shape, _ in matlab.whosmat(file):
        check_size(shape[0], math.prod(shape[1:]))
    file.seek(0)
    found = matlab.loadmat(file, simplify_cells=True, spmatrix=False)
    variables: dict[str, Any] = {}
    for name, value in found.items():
        if isinstance(value, matlab.MatlabOpaque):
            raise _unreadable()
        if not name.startswith("__"):
            variables |= value if isinstance(value, dict) else {name: value}  # a struct's fields
    return variables


def _read_hdf5(file: IO[bytes]) -> dict[str, Any]:
    """Version 7.3."""
    import h5py

    with h5py.File(file) as root:
        nodes: dict[str, Any] = {}
        for name, node in root.items():
            if not name.startswith("#"):
                nodes |= dict(node) if _class(node) == "struct" else {name: node}
        return {name: _hdf5_value(node) for name, node in nodes.items()}


def _hdf5_value(node: Any) -> Any:
    if "MATLAB_object_decode" in node.attrs or _class(node) == "struct":
        raise _unreadable()
    if "MATLAB_sparse" in node.attrs:
        from scipy.sparse import csc_array

        shape = (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1)
        return csc_array((node["data"][()], node["ir"][()], node["jc"][()]), shape=shape)
    check_size(node.shape[-1], math.prod(node.shape[:-1]))
    values = node[()].T  # MATLAB stores columns first
    if _class(node) == "char":
        return np.array(["".join(map(chr, row)) for row in values])
    if _class(node) == "cell":
        return np.array([_hdf5_value(node.file[cell]).item() for cell in values.ravel()])
    return values


def _class(node: Any) -> str:
    return np.bytes_(node.attrs.get("MATLAB_class", b"")).decode()


def _unreadable() -> InputError:
    return InputError(
        "it holds a MATLAB object, such as a table; save plain arrays X and y, or use writetable"
    )
