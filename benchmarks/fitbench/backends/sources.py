"""Where a backend's code comes from, in a form that can be hashed and sent to a worker."""

import ast
import contextlib
import importlib
import importlib.util
import pickle
import pkgutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import InputError, unknown
from .interface import Backend
from .wrapped import wrap_estimator

ENTRY_POINT_GROUP = "fitbench.backends"
impls = importlib.import_module("fitbench.impls")


@dataclass(frozen=True)
class Source:
    """Code that declares backends. The harness lets a worker load it: imports can crash."""

    kind: str  # impl, file, import or object
    name: str  # a module of impls/, a file's name, `module[:attribute]`, or an object's name
    root: Path | None = None  # the folder that `files` are relative to
    files: dict[str, bytes] = field(default_factory=dict)  # the code, with its helpers
    pickled: bytes = b""

    def load(self) -> list[Backend]:
        found = self._import()
        if isinstance(found, ModuleType):
            backends = list(_declared_in(found))
            if not backends and self.kind != "impl":
                raise InputError("it declares no backend; put @backend(...) above its function")
            return backends
        return [found if isinstance(found, Backend) else wrap_estimator(self.name, found)]

    def copied_to(self, root: Path) -> "Source":
        """This source with its files under `root`, for a machine that shares no disk."""
        for name, content in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        return replace(self, root=root) if self.files else self

    def _import(self) -> Any:
        if self.kind == "object":
            return pickle.loads(self.pickled)
        if self.kind == "impl":
            impls.__path__[:] = [str(self.root)]
            return importlib.import_module(f"{impls.__name__}.{self.name}")
        if self.root and str(self.root) not in sys.path:
            sys.path.insert(0, str(self.root))
        if self.kind == "import":
            return pkgutil.resolve_name(self.name)
        # Under a name of its own, so that a file called random.py hides nothing.
        path = Path(self.root or "", self.name)
        spec = importlib.util.spec_from_file_location("fitbench_user_backend", path)
        assert spec and spec.loader
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


def installed_sources() -> list[Source]:
    """Everything in impls/, oldest first so that a newcomer takes no name; then entry points."""
    root = Path(impls.__path__[0])
    paths = [path for path in sorted(root.rglob("*.py")) if path.is_file()]
    files = {str(path.relative_to(root)): path.read_bytes() for path in paths}
    modules = [m for m in pkgutil.iter_modules([str(root)]) if not m.name.startswith("_")]

    def age(module: pkgutil.ModuleInfo) -> float:
        path = root / module.name / "__init__.py" if module.ispkg else root / f"{module.name}.py"
        return path.stat().st_mtime if path.exists() else 0

    own = [Source("impl", module.name, root, files) for module in sorted(modules, key=age)]
    return own + [Source("import", point.value) for point in entry_points(group=ENTRY_POINT_GROUP)]


def file_source(path: Path) -> Source:
    if not path.is_file():
        raise InputError(f"backend file {path} does not exist")
    root = path.absolute().parent
    return Source("file", path.name, root, _with_helpers(root, [root / path.name]))


def import_source(name: str) -> Source:
    """`module:Class`. As with `python -m`, the module may lie in the current folder."""
    root = Path.cwd()
    files = _with_helpers(root, _module_files(root, name.partition(":")[0]))
    return Source("import", name, root if files else None, files)


def object_source(backend: Any) -> Source:
    """A declared backend or a scikit-learn estimator, from a script or a notebook."""
    import cloudpickle

    declared = isinstance(backend, Backend)
    if not declared and not hasattr(backend, "fit"):
        raise InputError(f"{backend!r} is no backend: put @backend(...) above its function")
    module = sys.modules.get(getattr(backend.function, "__module__", "")) if declared else None
    with contextlib.ExitStack() as stack:
        if module:  # the worker may be unable to import it
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        name = backend.info.name if declared else getattr(backend, "__name__", None)
        try:
            pickled = cloudpickle.dumps(backend)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(f"backend {name} cannot be sent to a worker: {error}") from error
        return Source("object", name or type(backend).__name__, pickled=pickled)


def find_backends(name: str) -> list[Backend]:
    """Load a file's backends, or the installed ones of this name, into this very process."""
    if name.endswith(".py"):
        return file_source(Path(name)).load()
    if name not in _installed_backends():
        raise unknown("backend", name, sorted(_installed_backends()))
    return _installed_backends()[name]


@cache
def _installed_backends() -> dict[str, list[Backend]]:
    by_name: dict[str, list[Backend]] = {}
    for source in installed_sources():
        with contextlib.suppress(Exception):  # `fitbench list` reports a broken file
            for backend in source.load():
                by_name.setdefault(backend.info.name, []).append(backend)
    return by_name


def _declared_in(module: ModuleType) -> Iterator[Backend]:
    """The backends that a module, or a package's modules, define. Imported ones are left out."""
    found = {id(value): value for value in vars(module).values() if isinstance(value, Backend)}
    yield from (b for b in found.values() if b.module == module.__name__)
    for child in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not child.name.startswith("_"):
            yield from _declared_in(importlib.import_module(f"{module.__name__}.{child.name}"))


def _with_helpers(root: Path, paths: list[Path]) -> dict[str, bytes]:
    """These files, and every module under `root` that they import, directly or not."""
    files: dict[str, bytes] = {}
    while paths:
        path = paths.pop()
        if (name := str(path.relative_to(root))) not in files:
            files[name] = path.read_bytes()
            for module in _imports(files[name]):
                paths += _module_files(root, module)
    return files


def _module_files(root: Path, module: str) -> list[Path]:
    top = module.partition(".")[0]
    if top.isidentifier() and top != "fitbench" and (root / top).is_dir():
        return sorted((root / top).rglob("*.py"))
    return [path] if (path := root / f"{top}.py").is_file() else []


def _imports(code: bytes) -> Iterator[str]:
    with contextlib.suppress(SyntaxError, ValueError):  # the worker reports these
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module
