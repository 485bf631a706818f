"""From centres that know no limits to a start for a search under them.

Limits fix how many centres a region needs, and Lloyd's steps move a centre only a little way. So
each cluster first gets its share of the centres: one that is too large is split, and small ones are
closed to pay for that.
"""

import numpy as np

from swarmclust.common.sampling import draw_evenly
from swarmclust.engines.limits.sizes import SizeLimits
from swarmclust.engines.limits.transport import MassPoints
from swarmclust.kernels.arrays import Array

_SIZE_POWER = 0.25  # a share grows this slowly with the size, so that the smallest are closed
_BISECTIONS = 50
# A split cluster's centres lie up to this share of the way to rows of its own. On the rows
# themselves, in many columns, each would keep little but that row.
_REACH = 0.7


def _counts(sizes: Array, limits: SizeLimits, order: Array | None) -> Array:
    """Return how many of the centres each cluster gets, by the largest remainders.

    Among the shares that the limits dictate, a remainder is instead carried on in `order`, if any.
    """
    k = len(sizes)
    fewest, most = sizes / limits.high, sizes / limits.low
    claims = (sizes / sizes.mean()) ** _SIZE_POWER
    low, high = 0.0, float(k)  # bounds on the factor of the claims at which the shares add up to k
    for _ in range(_BISECTIONS):
        scale = (low + high) / 2
        if (scale * claims).clip(fewest, most).sum() > k:
            high = scale
        else:
            low = scale
    shares = (low * claims).clip(fewest, most)
    if order is not None and len(dictated := order[shares[order] != low * claims[order]]):
        drawn = draw_evenly(shares[dictated], round(shares[dictated].sum()))
        shares[dictated] = np.bincount(drawn, minlength=len(dictated))
    counts = shares.astype(np.int64)
    counts[np.argsort(counts - shares, kind="stable")[: k - counts.sum()]] += 1
    return counts


def apportion(
    centers: Array,
    labels: Array,
    points: MassPoints,
    limits: SizeLimits,
    rng: np.random.Generator,
    *,
    evenly: bool = False,
) -> Array:
    """Return as many centres as there are, with more where the clusters of `labels` are large.

    As few clusters as possible are changed, which may leave a whole region short of centres.
    `evenly` prevents that, if points that are near each other are also near in their order.
    """
    k, masses = len(centers), np.bincount(labels, points.masses, len(centers))
    last_points = np.zeros(k, np.int64)
    np.maximum.at(last_points, labels, np.arange(len(labels)))
    spatial_order = last_points.argsort(kind="stable") if evenly else None
    counts = _counts(masses * (limits.total / masses.sum()), limits, spatial_order)
    parents = np.arange(k).repeat(counts)
    # Each of a cluster's centres draws a row from its own part of the cluster's mass.
    parts = np.arange(k) - (counts.cumsum() - counts)[parents] + rng.random(k)
    marks = (masses.cumsum() - masses)[parents] + parts / counts[parents] * masses[parents]
    order = labels.argsort(kind="stable")
    drawn = order[points.masses[order].cumsum()[:-1].searchsorted(marks, side="right")]
    reaches = _REACH * (1 - 1 / counts[parents, None])
    return centers[parents] + reaches * (points.rows[points.places[drawn]] - centers[parents])
