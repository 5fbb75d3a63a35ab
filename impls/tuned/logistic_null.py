"""The null directions of the centred features, along which weights can move and change no score.

A constant column has one. So has a repeated column, and each full set of one-hot columns. Only
the penalty curves the objective along them, so a small one leaves H too flat to factorise. But
they can be made stiff in H, and the steps across them stay the same.
"""

import numpy as np

from fitbench import Array

_UNEXPLAINED = 1e-10  # of a column's squares, under which it may depend on the others
_ROUNDS = 5


class NullSpace:
    """Those found so far. They are only looked for where H has proved flat."""

    directions: Array = np.empty((0, 0))  # like weights, with intercepts of zero
    searched: Array = np.empty(0, np.intp)  # features
    suspects = searched  # the latest
    sets = directions  # the first of those, which are of one-hot columns

    def __init__(self, X: Array, signs: Array, intercept: bool) -> None:
        self.X, self.signs, self.intercept = X, signs[0], intercept  # absent rows do not count

    def start_from(self, sets: Array) -> None:
        """Of one-hot columns, as (sets, d) weights."""
        self.directions = self.sets = np.zeros((len(sets), 1 + sets.shape[1]))
        self.sets[:, 1:] = sets

    def grow(self, suspects: Array) -> bool:
        """Whether more are found, now that these features are suspected too."""
        (m, d), used = self.X.shape, np.array(sorted({*self.searched.tolist(), *suspects.tolist()}))
        self.suspects = suspects
        if m <= d or len(used) == len(self.searched):  # with so few rows, any data has them
            return False
        self.searched = used = np.arange(d) if 2 * len(used) > d else used
        known = len(self.directions) - len(self.sets)
        found = null_directions(self.X, self.signs, self.intercept, self._beyond_sets(used), known)
        if len(found):
            self.directions = np.vstack([*self.sets, found])
        return bool(len(found))

    def _beyond_sets(self, used: Array) -> Array:
        """Each set's chief feature gives way to the rest, so that no set is found again."""
        for weights in self.sets[:, 1:]:
            if (chief := weights.argmax()) in used:
                used = np.setdiff1d(np.union1d(used, weights.nonzero()[0]), chief)
        return used

    @property
    def involved(self) -> Array:
        """The features in these directions, and in the latest that was only suspected."""
        return np.union1d(self.suspects, self.directions[:, 1:].nonzero()[1])

    def about(self, centre: Array) -> Array:
        """The directions with their intercepts, which are only zero if no row is absent."""
        directions = self.directions.copy()
        directions[:, 0] = directions[:, 1:] @ (centre - self.X[(self.signs != 0).argmax()])
        return directions

    def remove_from(self, weights: Array, l2: float) -> None:
        """Give the same scores with the least penalty, which a stiffened Hessian cannot find."""
        if l2 and len(self.directions):
            basis = stiffeners(self.directions, np.ones(weights.shape[1]))
            weights -= weights @ basis.T @ basis


def stiffeners(directions: Array, inverse: Array) -> Array:
    """B, such that BᵀB is as stiff along `directions` as a diagonal with this `inverse`."""
    if len(directions):
        from ._kernels.relations import orthonormalise

        orthonormalise(directions := directions.copy(), inverse)
    return directions


def null_directions(X: Array, signs: Array, intercept: bool, used: Array, known: int = 0) -> Array:
    """Of the features `used`. A few rows suggest them. All must then agree, or join those few.

    None are given if there are no more than `known`; or if any is only nearly null, as that needs
    careful arithmetic in any case.
    """
    from ._kernels.objections import objectors
    from ._kernels.relations import relations_in, sample_terms

    d, present = X.shape[1], (signs != 0).nonzero()[0]
    rows = present[:: max(len(present) // (3 * len(used) // 2 + 16), 1)].copy()
    for _ in range(_ROUNDS):
        terms, shift = sample_terms(X, rows, used, intercept)
        if len(null := relations_in(terms, intercept, _UNEXPLAINED)[1]) <= known:
            break
        if not len(against := objectors(X, signs, used, shift, null)[0]):
            directions = np.zeros((len(null), 1 + d))
            directions[:, 1 + used] = null[:, :-1]
            return directions
        involved = null[:, :-1].any(axis=0)
        if involved.all() and np.isin(against, rows).any():
            break
        rows, used = np.union1d(rows, against), used[involved]
    return np.empty((0, 1 + d))
