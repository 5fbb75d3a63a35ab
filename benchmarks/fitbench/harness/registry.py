"""Finds out which backends there are, and turns `--backend` values into entries."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..backends.interface import Info
from ..backends.sources import Source, file_source, import_source, installed_sources, object_source
from ..errors import InputError, unknown
from ..params import split_params
from .environment import anonymous
from .job import Entry
from .processes import Fault, Server, Worker

EVERY_BACKEND = "all"


@dataclass
class Registry:
    """Asks workers to import the code, so that a broken file takes nothing else down."""

    server: Server
    import_timeout_s: float = 60.0
    warnings: list[str] = field(default_factory=list)
    _described: dict[tuple[Any, ...], list[Entry]] = field(default_factory=dict)

    @cached_property
    def installed(self) -> list[Entry]:
        """The backends in impls/ and from entry points, by name."""
        entries = [entry for source in installed_sources() for entry in self._describe(source)]
        return sorted(self._with_unique_names(entries), key=lambda entry: entry.info.name)

    def resolve(self, specs: Iterable[Any]) -> list[Entry]:
        """A spec is text, a path, a backend, an estimator, or a (spec, parameters) pair."""
        entries = self._with_unique_names([e for spec in specs for e in self._resolve(spec)])
        return list({(e.label, e.info.models, e.info.tasks): e for e in entries}.values())

    def _resolve(self, spec: Any) -> list[Entry]:
        spec, params = spec if isinstance(spec, tuple) else (spec, {})
        if not isinstance(spec, str | os.PathLike):
            return _with_params(self._describe(object_source(spec)), params)
        name, inline = split_params(os.fspath(spec))
        params = inline | params
        if name == EVERY_BACKEND and not params:
            return [variant for entry in self.installed for variant in _with_variants(entry)]
        if name.endswith(".py"):
            return _with_params(self._describe(file_source(Path(name).expanduser())), params)
        if ":" in name:
            return _with_params(self._importable(name), params)
        if found := [entry for entry in self.installed if entry.info.name == name]:
            return _with_params(found, params)
        names = dict.fromkeys(entry.info.name for entry in self.installed)
        raise unknown("backend", name, [*names, EVERY_BACKEND, "a .py file", "module:Class"])

    def _importable(self, name: str) -> list[Entry]:
        source, module = import_source(name), name.partition(":")[0]
        self.server.ask("preload", [module])
        entries = self._describe(source)
        if entries[0].fault and not source.files:  # a misspelt name, not a broken file of theirs
            raise InputError(f"cannot use backend {name!r}: {entries[0].fault[1]}")
        return entries

    def _describe(self, source: Source) -> list[Entry]:
        identity = (source.name, source.root, source.pickled)
        if identity not in self._described:
            try:
                with Worker(self.server) as worker:
                    infos, _ = worker.ask("describe", source, timeout=self.import_timeout_s)
                entries = [Entry(info, source, index) for index, info in enumerate(infos)]
            except Fault as fault:
                message = anonymous(f"cannot be imported: {fault.message}", [source.root])
                self.warnings.append(f"backend {source.name} {message}")
                broken = Info(source.name.removesuffix(".py"), models=())
                entries = [Entry(broken, source, fault=("error", message, fault.traceback))]
            self._described[identity] = entries
        return self._described[identity]

    def _with_unique_names(self, entries: list[Entry]) -> list[Entry]:
        """The first to claim a name keeps it. Functions of one file may share it across models."""
        owners: dict[str, list[Entry]] = {}
        return [self._claim(entry, owners) for entry in entries]

    def _claim(self, entry: Entry, owners: dict[str, list[Entry]]) -> Entry:
        name, copies = entry.info.name, 1
        while rival := next(_rivals(entry, owners.get(name, [])), None):
            copies += 1
            name = f"{entry.info.name}~{copies}"
            warning = (
                f"two backends are named {entry.info.name}: the one in {entry.source.name} runs "
                f"as {name}, beside the one in {rival.source.name}; rename one of them"
            )
        if copies > 1 and warning not in self.warnings:
            self.warnings.append(warning)
        owners.setdefault(name, []).append(entry)
        return replace(entry, info=replace(entry.info, name=name))


def _rivals(entry: Entry, owners: list[Entry]) -> Iterator[Entry]:
    for owner in owners:
        overlaps = owner.index != entry.index and set(owner.info.models) & set(entry.info.models)
        if owner.source != entry.source or overlaps:
            yield owner


def _with_variants(entry: Entry) -> Iterator[Entry]:
    yield entry
    for variant in entry.info.variants:
        params = {key: value for key, value in variant.items() if key != "models"}
        if models := tuple(m for m in entry.info.models if m in variant.get("models", [m])):
            yield replace(entry, info=replace(entry.info, models=models), params=params)


def _with_params(entries: list[Entry], params: dict[str, Any]) -> list[Entry]:
    if entries[0].fault:
        return entries
    name = entries[0].info.name
    defaults = {key: value for entry in entries for key, value in entry.info.defaults.items()}
    for key, value in params.items():
        if key not in defaults:
            raise unknown(f"parameter of {name}", key, defaults)
        wants_number = type(defaults[key]) in (int, float) and "other" not in entries[0].info.models
        if wants_number and isinstance(value, str):
            raise InputError(f"{key} of {name} must be a number, not {value!r}")

    def applied(entry: Entry) -> Entry:
        absent = [key for key in params if key not in entry.info.defaults]
        fault = ("skipped", f"has no parameter {absent[0]} here", "") if absent else None
        return replace(entry, params=params, fault=fault)

    return [applied(entry) for entry in entries]
