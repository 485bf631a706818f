"""Exact nearest centres, with most centres ruled out by the boxes of a k-d tree.

Rows are sorted by the leaf that they fall in, and go down the tree 32 at a time. A box is passed
over if it is too far from all 32. Its distance is rounded as a centre's would be, so it is never
above that of a centre inside.
"""

from typing import Any, NamedTuple

import numpy as np

from swarmclust.kernels.access import load, prefetch, store
from swarmclust.kernels.arrays import Array, aligned, frozen
from swarmclust.kernels.distances import fill_distances, nearest_two, squared_gap
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import TILE, bits, first_lane, full, greater, lesser, root, where
from swarmclust.kernels.ordering import split

_LEAF = 16  # centres: testing a box takes as long as measuring three
_FEWEST_ROWS = 2048  # building the tree takes as long as measuring half as many in full
_PROBES = 4  # leaves whose own centres stand in for rows, to see how many others they visit
_SLOWER = 1.6  # with the boxes on its way, a visited centre costs this many times a plain pass's
_SORTING_WORK = 1500  # multiply-adds that sorting a row is worth
_CENTER_WORK = 5  # multiply-adds that comparing one distance is worth
_ROWS_AHEAD = 16
_EPSILON = 2.0**-23  # float32's
_UNDERFLOW = 1e-36  # float32 may have lost a squared distance below this

_START, _STOP, _RIGHT, _AXIS = range(4)  # a node's left child follows it, and a leaf's right is 0


class CenterTree(NamedTuple):
    """Centres in the order of a k-d tree's leaves."""

    centers: Array  # (k, d) float32, shifted and scaled
    numbers: Array  # (k,) each one's own number
    nodes: Array  # (any, 4), the root first
    boxes: Array  # (any, 2 * d): each node's lowest and highest values
    cuts: Array  # where a node's children meet on its axis


class _Room(NamedTuple):
    """One thread's buffers."""

    order: Array  # (n,) the rows, by their leaves
    counts: Array  # one more than the nodes
    pending: Array  # nodes that a tile has yet to visit
    visited: Array  # its leaves
    tile: Array  # (d, 32)
    distances: Array  # (_LEAF, 32)
    listed: Array  # 0 to k


@inlined
def _box_leaf(tree: CenterTree, node: int) -> None:
    centers, d = tree.centers, tree.centers.shape[1]
    for j in range(d):
        low = high = centers[tree.nodes[node, _START], j]
        for q in range(tree.nodes[node, _START], tree.nodes[node, _STOP]):
            low, high = min(low, centers[q, j]), max(high, centers[q, j])
        tree.boxes[node, j], tree.boxes[node, d + j] = low, high


@inlined
def _join_boxes(tree: CenterTree, node: int) -> None:
    """Give `node` the box of both its children, and the axis on which they lie farthest apart."""
    boxes, d = tree.boxes, tree.centers.shape[1]
    left, right, widest = node + 1, tree.nodes[node, _RIGHT], -np.inf
    for j in range(d):
        boxes[node, j] = min(boxes[left, j], boxes[right, j])
        boxes[node, d + j] = max(boxes[left, d + j], boxes[right, d + j])
        gap = boxes[right, j] - boxes[left, d + j]
        if gap > widest:
            tree.nodes[node, _AXIS], tree.cuts[node] = j, boxes[right, j] - gap / 2
            widest = gap


@kernel
def _build(centers: Array, tree: CenterTree, pending: Array) -> None:
    """Fill `tree`, whose `numbers` count from 0."""
    (k, d), nodes = centers.shape, tree.nodes
    start, stop, count, depth = np.int64(0), k, 0, 0
    while True:
        nodes[count, _START], nodes[count, _STOP], nodes[count, _RIGHT] = start, stop, 0
        if stop - start > _LEAF:
            pending[depth] = count
            depth += 1
            stop = split(centers, tree.numbers, start, stop, np.int64(_LEAF))
        elif depth:
            depth -= 1
            start, stop = stop, np.int64(nodes[pending[depth], _STOP])
            nodes[pending[depth], _RIGHT] = count + 1
        else:
            break
        count += 1
    for q in range(k):
        for j in range(d):
            tree.centers[q, j] = centers[tree.numbers[q], j]
    for node in range(count, -1, -1):
        if nodes[node, _RIGHT]:
            _join_boxes(tree, node)
        else:
            _box_leaf(tree, node)


@inlined
def _sort_by_leaf(
    X: Array, origin: Array, scale: float, tree: CenterTree, room: _Room, leaves: Array
) -> None:
    """Fill ``room.order``, leaving each row's leaf in `leaves`."""
    nodes, counts = tree.nodes, room.counts
    for first in range(0, len(X), TILE):  # level by level, so that no row waits for its own node
        is_moving = True
        while is_moving:
            is_moving = False
            for i in range(np.uint64(first), np.uint64(min(first + TILE, len(X)))):
                node = np.uint32(leaves[i])
                right, axis = nodes[node, _RIGHT], nodes[node, _AXIS]
                is_right = (X[i, axis] - origin[axis]) * scale > tree.cuts[node]
                child = right if is_right else node + np.uint32(1)
                leaves[i] = child if right else node
                is_moving |= right != 0
    for leaf in leaves:
        counts[np.uint32(leaf + 1)] += 1
    for q in range(len(nodes)):
        counts[q + 1] += counts[q]
    for row, leaf in enumerate(leaves):
        room.order[counts[np.uint32(leaf)]] = row
        counts[np.uint32(leaf)] += 1


@inlined
def doubt_limit(best: Any, norms: Any, d: int) -> Any:
    """Return the squared distance within which any centre may be the nearest, in float32 lanes.

    Rounding moves a row, and any centre near it, by up to epsilon times its norm, and the sum by
    epsilon a term. `best` and `norms` are squared.
    """
    limit = root(best) * (1 + (d + 8) * _EPSILON) + root(norms) * (4 * _EPSILON)
    return limit * limit + _UNDERFLOW


@inlined
def _box_distances(tile: Array, boxes: Array, node: int) -> Any:
    squares, d = full(tile, 0.0), len(tile)
    for j in range(d):
        x = load(tile, j, 0)
        gap = x - lesser(greater(x, boxes[node, j]), boxes[node, d + j])
        squares = squares + gap * gap
    return squares


@inlined
def _settle_tie(X: Array, i: int, means: Array, tree: CenterTree, leaves: Array) -> int:
    """Return the nearest centre in `leaves` by float64. Of equals, the first wins."""
    label, best = np.int64(-1), np.inf
    for leaf in leaves:
        for q in range(tree.nodes[leaf, _START], tree.nodes[leaf, _STOP]):
            c = np.int64(tree.numbers[q])
            square = squared_gap(X, i, means, c)
            if square < best or (square == best and c < label):
                label, best = c, square
    return int(label)


@routine
def _search_tile(tree: CenterTree, room: _Room, is_probe: bool) -> tuple[int, int]:
    """Put the place of each lane's nearest centre into the first line of ``room.distances``.

    Returns the lanes that are sure of it, and the number of leaves that were visited. The lanes of
    a probe are centres, so they look for the second nearest.
    """
    nodes, tile, distances, pending = tree.nodes, room.tile, room.distances, room.pending
    d, norms = len(tile), full(tile, 0.0)
    for j in range(d):
        norms = norms + load(tile, j, 0) * load(tile, j, 0)
    best = second = limit = full(tile, np.inf)
    place, depth, n_visited = full(tile, 0.0), 1, 0
    pending[0] = 0
    while depth:
        depth -= 1
        node = pending[depth]
        if n_visited and not bits(_box_distances(tile, tree.boxes, node) <= limit):
            continue
        left, right = node + 1, nodes[node, _RIGHT]
        if right:
            is_right = tile[nodes[node, _AXIS], TILE // 2] > tree.cuts[node]
            nearer = right if is_right else left
            pending[depth], pending[depth + 1] = left + right - nearer, nearer
            depth += 2
            continue
        listed = room.listed[nodes[node, _START] :]
        count = np.int64(nodes[node, _STOP]) - np.int64(nodes[node, _START])
        fill_distances(tile, 0, d, tree.centers, listed, count, distances)
        found, nearest, runner_up = nearest_two(distances, listed, count)
        second = lesser(lesser(second, runner_up), greater(nearest, best))
        place, best = where(nearest < best, found, place), lesser(nearest, best)
        limit = doubt_limit(second if is_probe else best, norms, d)
        room.visited[np.uint64(n_visited)] = node
        n_visited += 1
    store(distances, 0, 0, place)
    return bits(second > limit) & bits(second < np.inf), n_visited


@kernel
def _label(
    X: Array,
    means: Array,
    origin: Array,
    scale: float,
    tree: CenterTree,
    room: _Room,
    labels: Array,
) -> None:
    (n, d), order = X.shape, room.order
    _sort_by_leaf(X, origin, scale, tree, room, labels)
    for t in range(-(-n // TILE)):
        for lane in range(TILE):
            prefetch(X, order[np.uint64(min(t * TILE + lane + _ROWS_AHEAD, n - 1))], 0)
            i = order[np.uint64(min(t * TILE + lane, n - 1))]
            for j in range(d):
                room.tile[j, lane] = (X[i, j] - origin[j]) * scale
        sure, n_visited = _search_tile(tree, room, np.bool_(False))
        size = min(TILE, n - t * TILE)
        for lane in range(size):
            i = order[np.uint64(t * TILE + lane)]
            labels[i] = tree.numbers[np.uint32(room.distances[0, lane])]
        unsure = ~sure & ((1 << size) - 1)
        while unsure:
            i = order[t * TILE + first_lane(unsure)]
            labels[i] = _settle_tie(X, i, means, tree, room.visited[:n_visited])
            unsure &= unsure - 1


@kernel
def _count_visits(tree: CenterTree, room: _Room) -> float:
    """Return how many centres a tile of rows is likely to visit."""
    (k, d), n_visited = tree.centers.shape, 0
    for probe in range(_PROBES):
        first = (2 * probe + 1) * (k // _LEAF) // (2 * _PROBES) * _LEAF
        for lane in range(TILE):
            for j in range(d):
                room.tile[j, lane] = tree.centers[first + lane % _LEAF, j]
        n_visited += _search_tile(tree, room, np.bool_(True))[1]
    return n_visited * _LEAF / _PROBES


def _room(tree: CenterTree, n_rows: int) -> _Room:
    k, d = tree.centers.shape
    counts, pending, visited = np.zeros((3, len(tree.nodes) + 1), np.int64)
    lines, listed = aligned((d + _LEAF, TILE), np.float32), np.arange(k, dtype=np.int32)
    order = np.empty(n_rows, np.uint32)
    return _Room(order, counts, pending, visited, lines[:d], lines[d:], listed)


def make_tree(centers: Array, n_rows: float) -> CenterTree | None:
    """Return a tree of float32 `centers` for about `n_rows`, or None if it would not pay."""
    k, d = centers.shape
    most_visits = (k - _SORTING_WORK / (d + _CENTER_WORK)) / _SLOWER
    if n_rows < _FEWEST_ROWS or most_visits < 4 * _LEAF:  # a leaf has neighbours on all sides
        return None
    n_nodes = 2 * -(-k // _LEAF) - 1  # cuts fall on multiples of a leaf
    tree = CenterTree(
        np.empty_like(centers),
        np.arange(k, dtype=np.uint32),
        np.zeros((n_nodes, 4), np.uint32),
        np.empty((n_nodes, 2 * d), np.float32),
        np.zeros(n_nodes, np.float32),
    )
    _build(frozen(centers), tree, np.empty(n_nodes, np.int64))
    return tree if _count_visits(tree, _room(tree, 0)) < most_visits else None


def tree_labels(X: Array, means: Array, origin: Array, scale: float, tree: CenterTree) -> Array:
    """Return each row's nearest among the padded `means`, or -1 if the row is not finite."""
    labels = np.zeros(len(X), np.int32)
    _label(X, means, origin, scale, tree, _room(tree, len(X)), labels)
    return labels
