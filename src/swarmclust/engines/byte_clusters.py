"""Clusters of rounded points, changed by steps whose work does not grow with points times k.

Each cluster lists its *neighbours*, the clusters whose centres are nearest to its own. A point is
offered only those, and a cluster merges only with one of them.
"""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial
from itertools import chain, cycle, pairwise, repeat

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.engines.byte_neighbors import find_neighbors
from swarmclust.engines.stepwise import Clusters
from swarmclust.kernels.access import HURRY
from swarmclust.kernels.arrays import Array, padded
from swarmclust.kernels.bytes import partition as steps
from swarmclust.kernels.bytes.instructions import LISTED
from swarmclust.kernels.bytes.nearest import NEVER
from swarmclust.kernels.bytes.partition import BytePoints, Changes, Merges, Moves, empty_partition
from swarmclust.kernels.bytes.rounding import STEP, empty_line
from swarmclust.kernels.bytes.scoring import byte_work
from swarmclust.kernels.bytes.sweeps import Room, choose_moves, empty_room, find_partners
from swarmclust.kernels.lanes import TILE

# A sweep's points move in up to this many rounds. With 2 a search needs a tenth more sweeps, and
# with 16 hardly fewer, while each round makes the threads wait for each other twice.
_ROUNDS = 3
_ROUND_VALUES = 2**17  # with fewer to a round, its calls take longer than its points
_RENAMING_WORK = 30  # multiply-adds that renaming one entry of a list is worth
# On sentence embeddings, half as many end 0.4% higher, and a sweep with these takes a third longer.
_NEIGHBORS = 64
_MOST_OUTWARD = 0.6  # see `_list_neighbors`: any more, and a near central cluster may be missed
# The share of a centre's lead that outlasts a sweep. Seven sweeps then get about as far as eleven
# without it. With much more, centres swing to and fro.
_MOMENTUM = 0.5
_NO_NAMES = np.empty(0, np.int32)

_Saved = tuple[Array, Array, list[Array]]  # the labels, the names and the other arrays


class _Offer(Enum):
    """What a sweep offers a point beside its own candidates."""

    NOTHING = auto()  # which takes a quarter of the time of the last
    NEW_CLUSTERS = auto()  # those just opened in its cluster's neighbours
    NEIGHBORS = auto()  # its cluster's, listed afresh


_DESCENT = _Offer.NEIGHBORS, _Offer.NOTHING  # the sweeps of a descent alternate between these
_MOVE = _Offer.NEW_CLUSTERS, _Offer.NEIGHBORS  # a move's first sweeps; later ones offer nothing


def _cheapest(prices: Array, count: int) -> Array:
    """Return the places of the `count` lowest finite `prices`, in order."""
    highest = min(np.partition(prices, count - 1)[count - 1], np.finfo(prices.dtype).max)
    places = np.flatnonzero(prices <= highest)
    return places[prices[places].argsort()[:count]]


class ByteClusters(Clusters):
    """A partition of `points` into at most `n_slots` clusters, which begins at `labels`.

    Attributes:
        stop: The flags that may cut a sweep short. At first, nothing does.
    """

    def __init__(self, points: BytePoints, labels: Array, n_slots: int, workers: Workers) -> None:
        self._points, self._workers = points, workers
        self._n_slots = n_slots  # also the number of the extra slot that stands for no cluster
        self.stop = NEVER
        self.partition = empty_partition(len(labels), points.n_features, n_slots + 1)
        width = min(padded(n_slots, TILE), _NEIGHBORS)
        self._neighbors = np.full((n_slots + 1, width), self._n_slots, np.int32)
        self._opened = self._no_lists = np.empty((n_slots + 1, 0), np.int32)
        self._offers: Iterator[_Offer] = cycle(_DESCENT)
        self._rng = np.random.default_rng(0)
        self._n_rounds = min(max(len(labels) * points.n_features // _ROUND_VALUES, 2), _ROUNDS)
        self._names = _NO_NAMES  # what has become of the slots that the candidates name
        self._rooms: list[Room] = []  # those that no thread is using
        n = len(labels)
        # The last sweep's moves, and each one's squared distance to its centre. They are kept in
        # the sweep's order, so that no two threads write to one cache line.
        self._moves = Moves(np.arange(n, dtype=np.int32), *np.empty((2, n), np.int32))
        self._costs = np.zeros(n, np.float32)
        self._changes = Changes(
            bounds=np.zeros(n_slots + 2, np.int32),
            entries=np.zeros(2 * n, np.int32),
            places=np.zeros(n_slots + 1, np.int32),
            picks=np.zeros(n, np.int32),
        )
        self.partition.labels[:] = labels
        steps.list_members(self.partition.labels, self._changes)
        self._apply(len(labels))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.partition.counts))

    @property
    def cost(self) -> float:
        return max(self._points.squares - float(self.partition.savings.sum()), 0.0)

    @property
    def live(self) -> Array:
        """The slots that hold a cluster."""
        return np.flatnonzero(self.partition.counts).astype(np.int32)

    def _in_spans(self, task: Callable[[int, int, Room], None], n: int, work: float) -> None:
        """Do as `Workers.for_spans`, and lend each span a room."""

        def run(first: int, last: int) -> None:
            try:
                room = self._rooms.pop()
            except IndexError:
                room = empty_room(self._points.n_features, self._neighbors.shape[1])
            task(first, last, room)
            self._rooms.append(room)

        self._workers.for_spans(run, n, work)

    def _apply(self, count: int, momentum: float = 0.0) -> None:
        """Make the `count` changes. A slot is one thread's, so it adds its points in one order."""
        points, partition, d = self._points, self.partition, self._points.n_features

        def apply(first: int, last: int, room: Room) -> None:
            steps.apply_changes(points, partition, self._changes, momentum, first, last, room.line)

        changed = max(count + 2 * min(count, self._n_slots), 1)  # a centre counts as two points
        self._in_spans(apply, self._n_slots, byte_work(d, 0) * changed / self._n_slots)

    def _move(self, moves: Moves, fewest: int = 1, momentum: float = 0.0) -> None:
        """Make the `moves`, but none that would leave a cluster less than `fewest` points."""
        self._apply(steps.list_changes(self.partition, moves, fewest, self._changes), momentum)

    def _list_neighbors(self, stop: Array) -> None:
        """List the centres that are nearest to a place somewhat further out than each centre.

        The wider clusters are, the more the same few central ones are nearest to every centre,
        while it is those in its own direction that win its points.
        """
        live, centers, d = self.live, self.partition.centers, self._points.n_features
        outward = centers._replace(facts=centers.facts.copy())
        outward.facts[:, STEP] /= 1 - min(self.cost / self._points.squares, _MOST_OUTWARD)
        width = self._neighbors.shape[1]
        lists = find_neighbors(outward, centers, live, d, width, self._rng, self._workers, stop)
        if not stop[HURRY]:
            self._neighbors[live] = lists

    def _sweep(self, lists: Array) -> None:
        """Take the clusters in random rounds. A round's points all choose, and then all move."""
        points, partition, d = self._points, self.partition, self._points.n_features
        draws = self._rng.random(self._n_slots // self._n_rounds + 1)
        starts = np.zeros(self._n_rounds + 1, np.int64)
        steps.deal_rounds(partition, draws, self._changes.places, self._moves, starts)

        names, self._names = self._names, _NO_NAMES
        for start, end in pairwise(starts.tolist()):
            some = Moves(*[array[start:end] for array in self._moves])
            costs = self._costs[start:end]
            task = partial(choose_moves, points, partition, some, costs, lists, names, self.stop)
            self._in_spans(task, end - start, byte_work(d, lists.shape[1]))
            self._move(some, momentum=_MOMENTUM ** (1 / self._n_rounds))

    def sweep(self) -> None:
        match next(self._offers):
            case _Offer.NOTHING:
                self._sweep(self._no_lists)
            case _Offer.NEW_CLUSTERS:
                self._sweep(self._opened)
                self._sweep(self._no_lists)
            case _Offer.NEIGHBORS:
                self._list_neighbors(self.stop)
                self._sweep(self._neighbors)

    def grow(self, count: int, rng: np.random.Generator) -> None:
        partition, none = self.partition, self._n_slots
        slots = np.flatnonzero(partition.counts[:none] == 0)[:count]
        drawn, offsets = np.empty(len(slots), np.int32), rng.random(len(slots))
        order, weights = self._moves.points, self._points.weights
        drawn = drawn[: steps.draw_costly(self._costs, order, weights, offsets, drawn)]
        chosen = order[drawn]
        self._costs[drawn] = 0.0
        slots, parents = slots[: len(chosen)].astype(np.int32), partition.labels[chosen]
        self._move(Moves(chosen, parents.copy(), slots.copy()))
        self._neighbors[slots] = self._neighbors[parents]
        children = np.full(none + 1, none, np.int32)
        children[parents] = slots
        self._opened = np.full((none + 1, LISTED), none, np.int32)
        steps.list_children(self._neighbors, children, self._opened)
        self._offers = chain(_MOVE, repeat(_Offer.NOTHING))

    def _rename(self, lists: Array, names: Array) -> None:
        task = partial(steps.rename_slots, lists, names)
        self._workers.for_spans(task, len(lists), _RENAMING_WORK * lists.shape[1])

    def merge(self, count: int) -> None:
        """Merge in rounds. A cluster merges once in a round, and then finds a new partner."""
        partition, live, d = self.partition, self.live, self._points.n_features
        slots = np.arange(self._n_slots + 1, dtype=np.int32)
        names, partners, fates, outdated = np.tile(slots, (4, 1))
        prices, line = np.full(len(names), np.inf, np.float32), empty_line(d)
        merges = Merges(names, prices, partners, fates, outdated)
        find = partial(find_partners, partition.centers, self._neighbors, merges)
        outdated[: len(live)], n_outdated = live, len(live)
        while (excess := len(self) - count) > 0:
            self._workers.for_spans(find, n_outdated, byte_work(d, self._neighbors.shape[1]))
            if len(cheapest := _cheapest(prices, excess)):
                n_outdated = steps.merge_pairs(self._points, partition, cheapest, merges, line)
            else:
                self._list_neighbors(NEVER)
                outdated[: len(self)], n_outdated = self.live, len(self)
        self._rename(self._neighbors, names)
        self._rename(partition.labels.reshape(-1, 1), names)
        self._names = names[self._names] if len(self._names) else names

    @property
    def _state(self) -> list[Array]:
        return [self.partition.candidates, self._moves.points, self._costs, self._neighbors]

    def save(self) -> _Saved:
        return self.partition.labels.copy(), self._names, [array.copy() for array in self._state]

    def restore(self, saved: _Saved) -> None:
        labels, self._names, state = saved
        present = self.partition.labels
        moved = np.flatnonzero(labels != present)
        self._move(Moves(moved.astype(np.int32), present[moved], labels[moved]), fewest=0)
        for array, copy in zip(self._state, state, strict=True):
            array[:] = copy
