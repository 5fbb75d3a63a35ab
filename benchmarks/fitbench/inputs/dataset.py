"""A dataset that is ready to fit, with its held-out split and its samples."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from ..cache import digest
from ..errors import InputError
from ..problems.base import Array
from .wording import count, listing

_TEST_SHARE = 0.2
_FEWEST_TO_SPLIT = 5


@dataclass(frozen=True, eq=False)
class Split:
    """Rows to fit and rows to score. A test label that is not among the classes has code -1."""

    X_train: Array
    y_train: Array
    X_test: Array
    y_test: Array
    given: bool  # the test rows are the user's, and X_train is the dataset's X


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Dataset:
    """Rows, their targets, and what a reader should know of them. Made by `fitbench.load`."""

    name: str
    task: str
    raw: Array  # (rows, features), float64: not yet scaled, and NaN where a value is missing
    codes: Array  # (rows,): int64 positions in `classes`, or float64 targets
    classes: Array = field(default_factory=lambda: np.empty(0))
    target: str = "y"
    test: tuple[Array, Array] | None = None  # the test data's `raw` and `codes`
    one_hot: tuple[int, ...] = ()  # the features that stand for a value of a text column
    impute: bool = False
    standardize: bool = False
    notes: tuple[str, ...] = ()
    intercept: bool = True
    credit: str = ""
    image_shape: tuple[int, int] | None = None
    image_order: Literal["C", "F"] = "C"  # "F": flattened column by column
    true_line: tuple[float, float] | None = None  # intercept and slope

    @cached_property
    def X(self) -> Array:
        """(rows, features), float64, C order, prepared with what was learned from all rows."""
        return self._prepare(self.raw)[0]

    @cached_property
    def y(self) -> Array:
        """(rows,): labels in their own spelling, or float64 targets."""
        return self.classes[self.codes] if self.task == "classify" else self.codes

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that decides a fit or a score."""
        preparation = (self.one_hot, self.impute, self.standardize, self.intercept)
        return digest(self.task, self.raw, self.codes, self.classes, self.test, preparation)

    def describe(self) -> str:
        rows, features = self.raw.shape
        parts = [count(rows, "row"), count(features, "feature"), f"target {self.target}"]
        if self.task == "classify":
            parts.append(f"{count(len(self.classes), 'class')} ({listing(self.classes)})")
        if self.test:
            parts.append(count(len(self.test[1]), "test row"))
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {self.describe()}>"

    def images(self, rows: Array) -> Array:
        """Upright (k, height, width) pictures of any (k, features) array."""
        if self.image_shape is None:
            raise ValueError(f"{self.name} does not hold images")
        rows = np.atleast_2d(rows)
        return rows.reshape((len(rows), *self.image_shape), order=self.image_order)

    def holdout(self, seed: int = 0) -> Split | None:
        """The test data, or else a stratified 80/20 split. None if the rows are too few."""
        if self.test:
            X_test = self._prepare(self.raw, self.test[0])[1]
            return Split(self.X, self.codes, X_test, self.test[1], given=True)
        rows = len(self.codes)
        train = self._sample(rows - round(_TEST_SHARE * rows), seed, every_class=True)
        if rows < _FEWEST_TO_SPLIT or train.all():
            return None
        X_train, X_test = self._prepare(self.raw[train], self.raw[~train])
        return Split(X_train, self.codes[train], X_test, self.codes[~train], given=False)

    def subset(self, rows: int | None = None, features: int | None = None, seed: int = 0) -> Self:
        """A stratified sample of the rows, with the first features. The classes all stay."""
        height, width = self.raw.shape
        rows = height if rows is None else rows
        features = width if features is None else features
        for wanted, have, what in (rows, height, "row"), (features, width, "feature"):
            if not 1 <= wanted <= have:
                raise InputError(f"cannot take {count(wanted, what)}: {self.name} has {have:,}")
        if (rows, features) == (height, width):
            return self
        chosen = self._sample(rows, seed)
        return replace(
            self,
            raw=np.ascontiguousarray(self.raw[chosen, :features]),
            codes=self.codes[chosen],
            test=self.test and (np.ascontiguousarray(self.test[0][:, :features]), self.test[1]),
            one_hot=tuple(column for column in self.one_hot if column < features),
            image_shape=self.image_shape if features == width else None,
        )

    def _sample(self, size: int, seed: int, *, every_class: bool = False) -> Array:
        """A mask of `size` rows, or of more if `every_class` needs it."""
        rows = len(self.codes)
        groups = self.codes if self.task == "classify" else np.zeros(rows, np.int64)
        sizes = np.bincount(groups)
        shuffled = np.random.default_rng(seed).permutation(rows)
        order = shuffled[np.argsort(groups[shuffled], kind="stable")]
        rank = np.empty(rows)
        rank[order] = np.arange(rows) - (sizes.cumsum() - sizes)[groups[order]]
        # Rows queue by how far into their class they are, after one row of each class.
        turn = np.where(rank == 0, -sizes[groups], (rank + 0.5) / sizes[groups])
        if every_class:
            size = max(size, int(np.count_nonzero(sizes)))
        mask = np.zeros(rows, bool)
        mask[shuffled[np.argsort(turn[shuffled], kind="stable")[:size]]] = True
        return mask

    def _prepare(self, train: Array, *others: Array) -> list[Array]:
        """Fill and scale all the parts by what `train` alone shows."""
        parts = [train, *others]
        if self.impute:
            known = np.maximum(np.count_nonzero(~np.isnan(train), axis=0), 1)
            # Rounding must not give a constant column a spread, which scaling would blow up.
            low, high = np.fmin.reduce(train), np.fmax.reduce(train)
            means = np.where(low == high, low, np.nansum(train, axis=0) / known)
            parts = [np.where(np.isnan(part), means, part) for part in parts]
        if self.one_hot and others:
            unseen = np.isin(np.arange(train.shape[1]), self.one_hot) & ~parts[0].any(axis=0)
            parts[1:] = [np.where(unseen, 0.0, part) for part in parts[1:]]
        if self.standardize:
            varies = np.ptp(parts[0], axis=0) > 0
            centre = np.where(varies, parts[0].mean(axis=0), parts[0][0])
            spread = parts[0].std(axis=0)
            spread[~varies | (spread == 0)] = 1
            parts = [(part - centre) / spread for part in parts]
        return parts
