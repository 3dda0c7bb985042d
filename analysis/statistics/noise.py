"""How noisy each comparison is, judged from its own repetitions and from those of its neighbours.

Three repetitions say little about a variance, so comparisons borrow from each other, as in Smyth
(2004). His fitted prior is replaced by an average over all priors that the data allow, each with
heavy tails: a few points then lend little, and a point that is unlike the rest borrows little.
"""

import functools

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import digamma, polygamma

Floats = NDArray[np.float64]

#: Repetitions that agree more closely than this show the tool's rounding, not the noise.
RESOLUTION = 0.001
#: How far the logarithms of the points' deviations may scatter, each with its prior weight.
SCATTERS = {0.07: 1.0, 0.15: 1.0, 0.3: 0.3, 0.6: 0.1, 1.1: 0.03, 2.2: 0.03}
#: They scatter as Student's t, with these degrees of freedom. A point may well be far noisier than
#: the rest, while one that seems far quieter has more likely been lucky.
_NOISIER, _QUIETER = 3, 30
#: With this many degrees of freedom of its own, a comparison has no need to borrow.
_AMPLE = 100
_LOG_DEVIATIONS = np.arange(-9, 6, 0.12)
_CENTRES = _LOG_DEVIATIONS[::2]
_FREEDOMS = np.geomspace(1000, 0.5, 400)


def moderate(
    deviations: ArrayLike, freedoms: ArrayLike, weights: ArrayLike = 1.0
) -> tuple[Floats, Floats]:
    """Return each standard deviation after borrowing, and the degrees of freedom that it then has.

    `weights` are below 1 for samples that share trials, and so are no independent witnesses.
    """
    own = np.maximum(np.asarray(deviations, dtype="float64"), RESOLUTION)
    freedom = np.asarray(freedoms, dtype="float64")
    excess = np.log(own)[:, None] - _LOG_DEVIATIONS
    likelihood = _exp(np.minimum(freedom, _AMPLE)[:, None] * (excess - np.exp(2 * excess) / 2))
    fits = likelihood @ _priors().T
    # A sample's own evidence counts in full towards its own deviation.
    lent = np.log(fits) * np.reshape(weights, (-1, 1))
    before = np.log(np.repeat(list(SCATTERS.values()), len(_CENTRES)))
    posterior = likelihood * (_exp(before + lent.sum(axis=0) - lent) @ _priors())
    posterior /= posterior.sum(axis=1, keepdims=True)

    # The Student distribution whose log deviation has the same mean and variance.
    mean = posterior @ _LOG_DEVIATIONS
    variance = posterior @ _LOG_DEVIATIONS**2 - mean**2
    worth = np.interp(variance, _variances(), _FREEDOMS)
    deviation = np.exp(mean + (digamma(worth / 2) - np.log(worth / 2)) / 2)
    alone = (freedom >= _AMPLE) | (len(own) == 1)
    return np.where(alone, own, deviation), np.where(alone, freedom, worth)


def _exp(logs: Floats) -> Floats:
    """Return the exponentials, with each row scaled so that it does not underflow."""
    return np.asarray(np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -200)))


@functools.cache
def _priors() -> Floats:
    """Return the density of a point's log deviation, with a row for each centre and scatter."""
    apart = _LOG_DEVIATIONS - _CENTRES[:, None]
    tails = np.where(apart > 0, _NOISIER, _QUIETER)
    return np.vstack(
        [(1 + (apart / each) ** 2 / tails) ** (-(tails + 1) / 2) / each for each in SCATTERS]
    )


@functools.cache
def _variances() -> Floats:
    return np.asarray(polygamma(1, _FREEDOMS / 2) / 4)
