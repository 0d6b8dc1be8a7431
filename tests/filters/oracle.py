"""The recursions as the papers print them, with dense matrices and no code of the product's."""

import numpy as np

SLOPES = {
    "l1": lambda z, beta: np.sign(z),
    "reweighted": lambda z, beta: np.sign(z) / (1 + beta * abs(z)),
    "l0": lambda z, beta: beta * np.sign(z) / (1 + beta * abs(z)) ** 2,
}


def differences(taps, sign=-1, spacing=1, nested=0):
    matrix = np.eye(taps)
    for _ in range(nested + 1):
        matrix = matrix[:-spacing] + sign * matrix[spacing:]
    return matrix


def mirror(taps, sign):
    rows = (np.eye(taps) + sign * np.eye(taps)[::-1])[: taps // 2]
    return np.vstack([rows, np.eye(taps)[taps // 2]]) if taps % 2 and sign > 0 else rows


def resonator(taps, cycles):
    eye = np.eye(taps)
    return eye[:-2] - 2 * np.cos(2 * np.pi * cycles) * eye[1:-1] + eye[2:]


def recurse(x, d, w, change):
    """The errors and last taps, when `change(k, w, regressor, e)` is added at each step.

    x may have a row for each of several inputs, and w then has their taps end to end.
    """
    taps = len(w) // len(x := np.atleast_2d(x))
    padded, errors = np.pad(x, ((0, 0), (taps - 1, 0))), []
    for k, wanted in enumerate(d):
        regressor = padded[:, k : k + taps][:, ::-1].ravel()
        errors.append(wanted - w @ regressor)
        w = w + change(k, w, regressor, errors[-1])
    return np.array(errors), w


def feature_lms(x, d, w, mu, alpha, terms, lam=0.0, beta=20.0, penalty="l1"):
    """`terms(k)` gives the (weight, matrix) pairs in force at step k."""

    def change(k, w, regressor, e):
        p = sum(weight * f.T @ SLOPES[penalty](f @ w, beta) for weight, f in terms(k))
        return mu * (e * regressor - alpha * p - lam * SLOPES["l0"](w, beta))

    return recurse(x, d, w, change)


def penalty_slope(w, alpha, f, lam, beta=20.0):
    return alpha * f.T @ np.sign(f @ w) + lam * SLOPES["l0"](w, beta)


def affine_projection(x, d, w, mu, order, eps, **penalties):
    columns = []

    def change(k, w, regressor, e):
        columns.insert(0, regressor)
        recent = np.array(columns[:order])
        errors = d[k::-1][:order] - recent @ w
        gains = np.linalg.solve(recent @ recent.T + eps * np.eye(len(recent)), errors)
        return mu * (gains @ recent - penalty_slope(w, **penalties))

    return recurse(x, d, w, change)


def least_squares(x, d, w, forgetting, delta, **penalties):
    correlation = delta * np.eye(len(w))

    def change(k, w, regressor, e):
        correlation[:] = forgetting * correlation + np.outer(regressor, regressor)
        pull = (1 - forgetting) * penalty_slope(w, **penalties)
        return np.linalg.solve(correlation, e * regressor) - pull

    return recurse(x, d, w, change)
