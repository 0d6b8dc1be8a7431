"""The self-scaled F-LMS of the manual, with dense matrices and no code of the product's."""

import numpy as np
from scipy.linalg import block_diag, circulant, toeplitz


def regressors(x, taps):
    return toeplitz(x, np.r_[x[0], np.zeros(taps - 1)])


def smoothed(values):
    return np.convolve(np.pad(values, 1, "reflect"), [0.25, 0.5, 0.25], "valid")


def regularisers(x, d, e, taps):
    power, values = 0.0, []
    for k in range(len(e)):
        power += (e[k] ** 2 - power) / 128
        share = power / np.mean(d[: k + 1] ** 2)
        values.append(taps * np.sum(x[:, : k + 1] ** 2) / (k + 1) * (share + np.sqrt(share) / 2))
    return np.array(values)


def learned(w, variance):
    """F, in whole segments of rows, and the most that each row may lose."""
    rows = -(-len(w) // 128) * 128
    f, limits, window = (
        np.zeros((rows, 8 + rows)),
        [],
        np.sin(np.pi * np.arange(0.5, 256) / 256) ** 2,
    )
    for start in range(0, rows, 128):
        part = window * np.pad(w, (64, 256))[start : start + 256]
        r = np.correlate(part, part, "full")[255:264]
        row = np.linalg.solve(toeplitz(r) + variance * (window @ window) * np.eye(9), np.eye(9)[0])
        row /= np.linalg.norm(row)
        for i in range(start, start + 128):
            f[i, i : i + 9] = row[::-1]
        limits += [1 / abs(row).sum() ** 2] * 128
    return f[:, 8 : 8 + len(w)], np.array(limits)


def pull(w, f, unit, variance, sparse):
    def shares(size, strength):
        return unit * strength / (size * (1 + size / np.sqrt(variance)) ** 2 + 1e-30)

    if f is None:
        f, limits = learned(w, variance)
        size = np.sqrt(np.convolve((f @ w) ** 2, np.ones(13) / 13, "same"))
    else:
        limits, size = 1 / (abs(f).sum(axis=0).max() * abs(f).sum(axis=1)), abs(f @ w)
    change = f.T @ (np.minimum(shares(size, 2.8), limits) * (f @ w))
    return change + sparse * (w - change) * np.minimum(shares(abs(w - change), 0.8), 1)


def block_flms(x, d, taps, size, f, sparse, mu=0.5):
    """The errors and the last taps. `f` has rows of unit length, or is None to be learned.

    x may have a row for each of several inputs, and the taps then have too.
    """
    count, shape, x = -(-taps // size), (*x.shape[:-1], taps), np.atleast_2d(x)
    inputs = np.hstack([regressors(row, taps) for row in x])
    h, w, e = np.sin(np.pi * np.arange(0.5, 2 * size) / (2 * size)), np.zeros(len(x) * taps), []
    (known, noise), error_power = np.zeros((2, len(x), size + 1)), np.zeros(size + 1)
    padded = np.pad(x, ((0, 0), ((count + 2) * size, 0)))

    def circular(gains):
        return circulant(np.fft.irfft(gains))

    for stop in range(size, len(d) + 1, size):
        e = np.r_[e, d[stop - size : stop] - inputs[stop - size : stop] @ w]
        if stop < 2 * size:
            continue
        recent = h[:, None] * inputs[stop - 2 * size : stop]
        error = h * d[stop - 2 * size : stop] - recent @ w
        error_power += (smoothed(abs(np.fft.rfft(error)) ** 2 / size) - error_power) / 4
        frames = [padded[:, stop + j * size :][:, : 2 * size] for j in range(count + 1)]
        power = count * np.mean(abs(np.fft.rfft(h * frames)) ** 2, axis=0)
        plain = mu / (power.sum(axis=0).mean() + regularisers(x, d, e, taps)[-size:].mean())
        prior = np.sum(d[:stop] ** 2) / np.sum(x[:, :stop] ** 2) / taps
        unknown = np.maximum(1 - known, (np.average(noise, weights=power) / 2 - noise) / prior)
        power = np.maximum(power, [smoothed(row) for row in power])
        kalman = np.average(unknown * prior + noise, axis=0, weights=power) / error_power
        steps = np.minimum(np.maximum(plain, kalman), mu / power.sum(axis=0))
        rate = steps * power / count
        pushes = steps * rate * error_power
        known, noise = 1 - np.minimum(unknown, 1) * (1 - 2 * rate), noise * (1 - 2 * rate) + pushes

        change = recent.T @ circular(steps) @ error
        w = w + change / max(np.linalg.norm(recent @ change) / np.linalg.norm(error), 1)
        for own, push, variance in zip(w.reshape(-1, taps), pushes, noise.mean(1), strict=True):
            part = circular(np.minimum(push / push.mean(), 1))[:size, :size]
            weaker, unit = block_diag(*[part] * count), push.mean() / np.sqrt(variance)
            own -= weaker[:taps, :taps] @ pull(own, f, unit, variance, sparse)
    return e, w.reshape(shape)
