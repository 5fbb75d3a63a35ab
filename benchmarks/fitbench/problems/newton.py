"""One class's least Σ log-loss + λ‖w‖² / 2, by Newton's method in float64.

A row with a huge value can set the coordinates, and hide the other rows' pull behind its
curvature, long after its loss has become nothing. So a small step is only believed if it moves no
margin by much; and where the Hessian is ill-conditioned, the coordinates are made afresh from X.
"""

import math

import numpy as np

from .base import Array, squared_norm
from .basis import Bases, Basis
from .logistic import log_loss

_GAP = 1e-12
_WORST_CONDITION, _PROBES = 1e9, 8
_LEAST_CURVATURE = 1e-18  # beside the largest; to leave out rows only makes the stop stricter
_STEADY, _FADED = 0.5, 64  # moves of a margin
_MAX_STEPS, _MAX_BASES = 500, 24


def least_loss(bases: Bases, first: Basis, signs: Array) -> tuple[float, float]:
    """It is NaN if there is none. Also gives about twice the amount by which it may be too high."""
    basis, penalty, room = first
    scores, shrunk = np.zeros(len(basis)), np.zeros(len(penalty))  # B·u and P·u
    value, ridge, changes = len(signs) * math.log(2), penalty.T @ penalty, 0
    settled = math.inf  # the value at which the steps last became small
    for _ in range(_MAX_STEPS):
        if not penalty.any() and (scores * signs > 0).all():
            return math.nan, 0.0
        errors = log_loss(scores, signs)[1]()
        curvature = _curvature(scores)
        gradient = errors @ basis + shrunk @ penalty
        step, condition = _solve(_hessian(basis, ridge, curvature), -gradient)
        worst = min(_WORST_CONDITION, 10 * (len(step) + room))  # a perfect one is len(step)
        if condition > worst and changes < _MAX_BASES:
            basis, penalty, room = bases.for_rows(curvature)
            ridge, changes = penalty.T @ penalty, changes + 1
            continue
        decrement, moved, pulled = -gradient @ step, basis @ step, penalty @ step
        lengths, needed = 0.5 ** np.arange(50), 1e-4 * decrement
        if decrement <= _GAP * value:
            if not (np.abs(moved[curvature > 0]) > _STEADY).any():
                break
            # Those rows are fading. Sent far out, they hide nothing.
            settled, lengths, needed = value, _FADED * lengths[:7], -_GAP * value
        for length in lengths:
            trial = scores + length * moved, shrunk + length * pulled
            lower = log_loss(trial[0], signs)[0] + squared_norm(trial[1]) / 2
            if lower < value - min(length, 1) * needed:
                break
        else:
            break
        (scores, shrunk), value = trial, lower
    # If nothing was gained since, the rest pulls against those rows, which will not give way.
    return value, 0.0 if value > settled * (1 - 100 * _GAP) else decrement


def _curvature(scores: Array) -> Array:
    odds = np.exp(-np.abs(scores))
    curvature = odds / (1 + odds) ** 2
    return np.where(curvature > _LEAST_CURVATURE * curvature.max(), curvature, 0)


def _hessian(basis: Array, ridge: Array, curvature: Array) -> Array:
    uncertain, hessian = np.flatnonzero(curvature), ridge.copy()
    for rows in np.array_split(uncertain, len(uncertain) // 4096 + 1):
        scaled = basis[rows] * np.sqrt(curvature[rows, None])
        hessian += scaled.T @ scaled
    hessian[np.diag_indices_from(hessian)] += 1e-14 * np.trace(hessian) + 1e-300
    return hessian


def _solve(hessian: Array, right: Array) -> tuple[Array, float]:
    """H⁻¹·right; and about trace(H⁻¹) times H's mean eigenvalue, from random vectors."""
    noise = np.random.default_rng(0).standard_normal((len(right), _PROBES))
    solved = np.linalg.solve(hessian, np.column_stack([right, noise]))
    return solved[:, 0], float(np.vdot(noise, solved[:, 1:]) * hessian.trace() / max(noise.size, 1))
