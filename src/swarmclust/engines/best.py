"""What an engine remembers of its best result, so that a later descent can go on from it."""

import threading
from typing import Generic, TypeVar

from swarmclust.kernels.arrays import Array

Found = TypeVar("Found")


class Best(Generic[Found]):
    """The cheapest result that any thread has offered, whichever thread came first."""

    def __init__(self) -> None:
        self.found: Found | None = None
        self._rank: tuple[float, Array] | None = None
        self._lock = threading.Lock()

    def offer(self, found: Found, cost: float, tiebreak: Array) -> None:
        """Keep `found` if it is cheaper. Of equal costs, the lower bytes of `tiebreak` win."""
        with self._lock:
            if self._is_beaten_by(cost, tiebreak):
                self.found = found
                self._rank = cost, tiebreak

    def _is_beaten_by(self, cost: float, tiebreak: Array) -> bool:
        if self._rank is None:
            return True
        best_cost, best_tiebreak = self._rank
        if cost == best_cost:
            return tiebreak.tobytes() < best_tiebreak.tobytes()
        return cost < best_cost
