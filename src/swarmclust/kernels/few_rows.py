"""Labels for a few rows, where preparing or even checking the centres would take most of the time.

The centres are read where they lie, and nothing is kept between calls, so any edit to them counts.
"""

import numpy as np

from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.bytes.nearest import ForSpans
from swarmclust.kernels.bytes.rounding import LONGEST
from swarmclust.kernels.bytes.scoring import BLOCK, byte_work
from swarmclust.kernels.bytes.screening import exact_square, make_screen, screen_labels
from swarmclust.kernels.jit import kernel

_HANDFUL = 4  # rows that are measured in float64 in the time that any other way reads the centres
_LITTLE_WORK = 7.5e4  # in `byte_work`: measuring so little takes less time than preparing for it
_LARGEST = 1e130  # values near the limit on their size are left to the usual checks


@kernel
def _measure_all(X: Array, centers: Array, squares: Array, labels: Array) -> bool:
    """Label the rows in one reading of the centres. Return whether every value was usable."""
    for c in range(len(centers)):
        for i in range(len(X)):
            square = exact_square(X, i, centers, c)
            if not square < _LARGEST**2:
                return False
            if square < squares[i]:
                labels[i], squares[i] = c, square
    return True


def label_few_rows(X: Array, centers: Array, for_spans: ForSpans) -> Array | None:
    """Return each row's nearest among float `centers` of the right shape, which are not checked.

    The answer is None if this way is no quicker, or if any value is not finite or very large.
    """
    (n, d), k = X.shape, len(centers)
    labels = np.empty(n, np.int32)
    centers = frozen(centers.astype(np.promote_types(X.dtype, centers.dtype), copy=False))
    if not float(np.abs(centers[0]).max()) < _LARGEST:
        return None
    if n <= _HANDFUL or n * byte_work(d, k) <= _LITTLE_WORK:
        return labels if _measure_all(X, centers, np.full(n, np.inf), labels) else None
    with np.errstate(all="ignore"):
        screen = make_screen(centers, n)
    if screen is None or screen.frame.scale * _LARGEST < LONGEST:
        return None

    def label(first: int, last: int) -> None:
        labels[first:last] = screen_labels(X[first:last], centers, screen)

    for_spans(label, n, byte_work(d, k), BLOCK)
    return labels if labels.min() >= 0 else None
