"""The cheapest way to share points among clusters whose sizes are limited.

This is a transportation problem with few destinations. Each cluster has a *price*, and a point goes
where its squared distance plus the price is least. Whatever the prices, that assignment is the
cheapest one for the sizes that it gives, so it is optimal once every cluster with a positive price
is full, every one with a negative price is at its minimum, and all are within the limits.

The method is successive shortest paths (Ahuja, Magnanti and Orlin 1993, section 9.7) on a graph of
the clusters alone. The edge from a to b is the point of a that loses least by going to b. One more
node, the *sink*, takes each cluster's *quota*, a size within the limits. Mass goes from nodes with
an excess to nodes that lack some, and prices change so that no edge is ever negative. Good prices
from an earlier call leave little mass to move.

Masses are whole numbers. A point may end in *pieces* in several clusters, unless its mass is 1.
"""

from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import ABORT, is_raised, load, load_strip, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.distances import squared_gap
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import (
    STRIP,
    TILE,
    bits,
    first_lane,
    full,
    full_strip,
    least,
    lesser,
    where,
)
from swarmclust.kernels.sums import SSE, Sums, clear, tally

_NONE = -1


class Centers(NamedTuple):
    """k centres, laid out for one distance at a time and for all at once."""

    means: Array  # (k, padded d)
    columns: Array  # (d, padded k), with infinity in the padding
    squares: Array  # (1, padded k): room for one point's squared distances


class Pieces(NamedTuple):
    """Parts of points. Piece i < n is point i where it began; later ones are its arrivals."""

    point: Array
    cluster: Array
    mass: Array
    square: Array  # the squared distance to its centre
    sibling: Array  # the point's next piece
    link: Array  # the cluster's previous piece
    latest: Array  # (k,): each cluster's last piece
    used: Array  # (1,): how many pieces there are


class Edges(NamedTuple):
    """For each pair of clusters, the point that is cheapest to move, and a queue of the next.

    An edge whose point has left is too low, and is renewed only when a shortest path needs it.
    """

    loss: Array  # (k, padded k)
    mover: Array  # (k, padded k), as float64 so that it shares the lanes of `loss`
    queued: Array  # (k, k)
    queue: Array  # (k, k, depth, 2): losses and points, the cheapest last


class Nodes(NamedTuple):
    """The k clusters and, last, the sink."""

    prices: Array  # (1, padded k + 1)
    quota: Array
    excess: Array
    pending: Array  # like `prices`: the shortest distance so far, or NaN once it is final
    distance: Array
    parent: Array  # like `prices`
    reached: Array  # the nodes whose distance is final
    carried: Array  # the piece that the path takes to each node


def lay_out_centers(centers: Array) -> Centers:
    """Return (k, d) `centers` as the kernels read them."""
    k, d = centers.shape
    means, columns = np.zeros((k, padded(d, STRIP))), np.full((d, padded(k + 1, TILE)), np.inf)
    means[:, :d], columns[:, :k] = centers, centers.T
    return Centers(means, columns, np.empty((1, columns.shape[1])))


def empty_pieces(n: int, k: int, arrivals: int) -> Pieces:
    """Allocate for `n` points and so many `arrivals`."""
    point, cluster, sibling, link = np.empty((4, n + arrivals), np.int32)
    mass, square = np.empty(n + arrivals, np.int64), np.empty(n + arrivals)
    latest, used = np.zeros(k, np.int64), np.zeros(1, np.int64)
    return Pieces(point, cluster, mass, square, sibling, link, latest, used)


def empty_graph(n: int, k: int) -> tuple[Edges, Nodes]:
    """Allocate for `n` points in `k` clusters.

    Filling a queue takes a look at a whole cluster and a sort of the queue, which cost the same at
    a depth of the root of the cluster's size. All queues together hold a few entries a point.
    """
    width, depth = padded(k + 1, TILE), max(int(min(4 * n / k**2, (n / k) ** 0.5)), 1)
    loss, mover = aligned((2, k, width), np.float64)
    edges = Edges(loss, mover, np.zeros((k, k), np.int32), np.empty((k, k, depth, 2)))
    prices, pending, parent = aligned((3, 1, width), np.float64)
    quota, excess, reached, carried = np.zeros((4, k + 1), np.int64)
    return edges, Nodes(prices, quota, excess, pending, np.empty(k + 1), parent, reached, carried)


@inlined
def _measure(rows: Array, i: int, centers: Centers) -> None:
    columns = centers.columns
    for c in range(0, columns.shape[1], TILE):
        squares = full(columns, 0.0)
        for j in range(rows.shape[1]):
            gap = load(columns, j, c) - rows[i, j]
            squares = squares + gap * gap
        store(centers.squares, 0, c, squares)


@routine
def _assign_by_price(
    rows: Array, masses: Array, centers: Centers, pieces: Pieces, edges: Edges, nodes: Nodes
) -> None:
    """Put each point whole in its cheapest cluster, and find every edge."""
    n, k, squares = len(rows), len(centers.means), centers.squares
    for a in range(k):
        nodes.excess[a], pieces.latest[a] = 0, _NONE
        for b in range(0, squares.shape[1], TILE):
            store(edges.loss, a, b, full(squares, np.inf))
        for b in range(k):
            edges.queued[a, b] = 0
    for i in range(n):
        _measure(rows, i, centers)
        a, best = 0, np.inf
        for c in range(0, k, TILE):
            priced = load(squares, 0, c) + load(nodes.prices, 0, c)
            lowest = least(priced)
            if lowest < best:
                a, best = c + first_lane(bits(priced <= lowest)), lowest
        own = squares[0, a]
        for b in range(0, k, STRIP):
            loss, known = load_strip(squares, 0, b) - own, load_strip(edges.loss, a, b)
            store(edges.mover, a, b, where(loss < known, float(i), load_strip(edges.mover, a, b)))
            store(edges.loss, a, b, lesser(loss, known))
        pieces.point[i], pieces.cluster[i], pieces.sibling[i] = i, a, _NONE
        pieces.mass[i], pieces.square[i] = masses[i], own
        nodes.excess[a] += masses[i]
        pieces.link[i], pieces.latest[a] = pieces.latest[a], i
    pieces.used[0] = n


@inlined
def _piece_in(pieces: Pieces, i: int, a: int) -> int:
    """Return the piece of point `i` in cluster `a` that has mass, if there is one."""
    piece = i
    while piece != _NONE and not (pieces.cluster[piece] == a and pieces.mass[piece]):
        piece = pieces.sibling[piece]
    return piece


@inlined
def _enqueue(edges: Edges, a: int, b: int, loss: float, point: float) -> None:
    """Insert a point in order. A full queue drops its dearest, which must be dearer."""
    queue, at = edges.queue, int(edges.queued[a, b])
    if at < queue.shape[2]:
        edges.queued[a, b] += 1
        while at > 0 and queue[a, b, at - 1, 0] < loss:
            queue[a, b, at, 0], queue[a, b, at, 1] = queue[a, b, at - 1, 0], queue[a, b, at - 1, 1]
            at -= 1
    else:
        at = 0
        while at + 1 < queue.shape[2] and queue[a, b, at + 1, 0] > loss:
            queue[a, b, at, 0], queue[a, b, at, 1] = queue[a, b, at + 1, 0], queue[a, b, at + 1, 1]
            at += 1
    queue[a, b, at, 0], queue[a, b, at, 1] = loss, point


@routine
def _renew(rows: Array, means: Array, pieces: Pieces, edges: Edges, a: int, b: int) -> None:
    """Give an edge the next point of its queue, which is first filled if it is empty."""
    piece = _NONE if edges.queued[a, b] else pieces.latest[a]
    while piece != _NONE:
        if pieces.mass[piece]:
            loss = squared_gap(rows, pieces.point[piece], means, b) - pieces.square[piece]
            if edges.queued[a, b] < edges.queue.shape[2] or loss < edges.queue[a, b, 0, 0]:
                _enqueue(edges, a, b, loss, pieces.point[piece])
        piece = pieces.link[piece]
    edges.loss[a, b] = np.inf
    if edges.queued[a, b]:
        edges.queued[a, b] -= 1
        edges.loss[a, b] = edges.queue[a, b, edges.queued[a, b], 0]
        edges.mover[a, b] = edges.queue[a, b, edges.queued[a, b], 1]


@routine
def _arrive(
    rows: Array, centers: Centers, pieces: Pieces, edges: Edges, i: int, a: int, mass: int
) -> None:
    """Add `mass` of point `i` to cluster `a`, and to that cluster's edges."""
    piece = _piece_in(pieces, i, a)
    if piece != _NONE:
        pieces.mass[piece] += mass
        return
    _measure(rows, i, centers)
    piece, own = pieces.used[0], centers.squares[0, a]
    pieces.used[0] += 1
    pieces.point[piece], pieces.cluster[piece] = i, a
    pieces.mass[piece], pieces.square[piece] = mass, own
    pieces.sibling[piece], pieces.sibling[i] = pieces.sibling[i], piece
    pieces.link[piece], pieces.latest[a] = pieces.latest[a], piece
    for b in range(len(centers.means)):
        loss, point = centers.squares[0, b] - own, float(i)
        if loss < edges.loss[a, b]:
            loss, edges.loss[a, b] = edges.loss[a, b], loss
            point, edges.mover[a, b] = edges.mover[a, b], point
        if edges.queued[a, b] and loss < edges.queue[a, b, 0, 0]:
            _enqueue(edges, a, b, loss, point)


@inlined
def _relax(edges: Edges, nodes: Nodes, a: int, b: int, low: int, high: int) -> None:
    """Shorten the way to node `b` by way of `a`, if an edge joins them."""
    sink, loss = len(edges.loss), 0.0
    if a != sink and b != sink:
        loss = edges.loss[a, b]
    elif nodes.quota[min(a, b)] == (low if a == sink else high):
        return
    distance = nodes.distance[a] - nodes.prices[0, a] + loss + nodes.prices[0, b]
    if distance < nodes.pending[0, b]:
        nodes.pending[0, b], nodes.parent[0, b] = distance, a


@inlined
def _relax_all(edges: Edges, nodes: Nodes, a: int, low: int, high: int) -> None:
    sink, base = len(edges.loss), nodes.distance[a] - nodes.prices[0, a]
    if a == sink:
        for b in range(sink):
            _relax(edges, nodes, a, b, low, high)
        return
    for b in range(0, sink, STRIP):
        distance = load_strip(edges.loss, a, b) + base + load_strip(nodes.prices, 0, b)
        known = load_strip(nodes.pending, 0, b)
        store(nodes.parent, 0, b, where(distance < known, float(a), load_strip(nodes.parent, 0, b)))
        store(nodes.pending, 0, b, lesser(distance, known))
    _relax(edges, nodes, a, sink, low, high)


@inlined
def _nearest_pending(pending: Array, count: int) -> int:
    lanes = full_strip(np.inf)
    for b in range(0, count, STRIP):
        lanes = lesser(load_strip(pending, 0, b), lanes)
    lowest = least(lanes)
    for b in range(0, count, STRIP):
        found = bits(load_strip(pending, 0, b) <= lowest)
        if found:
            return b + first_lane(found)
    return _NONE


@routine
def _shortest_path(
    rows: Array,
    means: Array,
    pieces: Pieces,
    edges: Edges,
    nodes: Nodes,
    source: int,
    low: int,
    high: int,
) -> int:
    """Return the nearest node that lacks mass, and raise prices until the way to it is free."""
    sink, count, b = len(means), 0, source
    for c in range(0, nodes.pending.shape[1], STRIP):
        store(nodes.pending, 0, c, full_strip(np.inf))
    nodes.pending[0, source] = 0.0
    while nodes.excess[b] >= 0:
        nodes.distance[b], nodes.pending[0, b], nodes.reached[count] = (
            nodes.pending[0, b],
            np.nan,
            b,
        )
        count += 1
        _relax_all(edges, nodes, b, low, high)
        while True:
            b = _nearest_pending(nodes.pending, sink + 1)
            a = int(nodes.parent[0, b])
            if a == sink or b == sink:
                break
            nodes.carried[b] = _piece_in(pieces, int(edges.mover[a, b]), a)
            if nodes.carried[b] != _NONE:
                break
            _renew(rows, means, pieces, edges, a, b)
            nodes.pending[0, b] = np.inf
            for q in range(count):
                _relax(edges, nodes, nodes.reached[q], b, low, high)
    for q in range(count):
        a = nodes.reached[q]
        nodes.prices[0, a] += nodes.pending[0, b] - nodes.distance[a]
    return b


@routine
def _augment(
    rows: Array,
    centers: Centers,
    pieces: Pieces,
    edges: Edges,
    nodes: Nodes,
    source: int,
    target: int,
    low: int,
    high: int,
) -> None:
    """Send as much mass as the path to `target` can carry."""
    sink, mass, b = len(centers.means), min(nodes.excess[source], -nodes.excess[target]), target
    while b != source:
        a = int(nodes.parent[0, b])
        if a == sink:
            mass = min(mass, nodes.quota[b] - low)
        else:
            mass = min(mass, high - nodes.quota[a] if b == sink else pieces.mass[nodes.carried[b]])
        b = a
    nodes.excess[source] -= mass
    nodes.excess[target] += mass
    b = target
    while b != source:
        a = int(nodes.parent[0, b])
        if a == sink:
            nodes.quota[b] -= mass
        elif b == sink:
            nodes.quota[a] += mass
        else:
            pieces.mass[nodes.carried[b]] -= mass
            _arrive(rows, centers, pieces, edges, np.int64(pieces.point[nodes.carried[b]]), b, mass)
        b = a


@kernel
def transport(
    rows: Array,
    masses: Array,
    centers: Centers,
    low: int,
    high: int,
    pieces: Pieces,
    edges: Edges,
    nodes: Nodes,
    stop: Array,
) -> bool:
    """Fill `pieces` with the optimum, starting from the prices in `nodes` and updating them.

    The limits must be possible to meet. Return False if `pieces` ran out of room or the fit was
    aborted; the prices are then still better than they were.
    """
    sink, prices = len(centers.means), nodes.prices
    _assign_by_price(rows, masses, centers, pieces, edges, nodes)
    nodes.excess[sink] = 0
    for c in range(sink):
        free = min(max(nodes.excess[c], low), high)
        nodes.quota[c] = high if prices[0, c] > 0 else low if prices[0, c] < 0 else free
        nodes.excess[c] -= nodes.quota[c]
        nodes.excess[sink] -= nodes.excess[c]
    is_solved = True
    for source in range(sink + 1):
        while is_solved and nodes.excess[source] > 0:
            target = _shortest_path(rows, centers.means, pieces, edges, nodes, source, low, high)
            is_solved = pieces.used[0] + sink <= len(pieces.mass) and not is_raised(stop, ABORT)
            if is_solved:
                _augment(rows, centers, pieces, edges, nodes, source, target, low, high)
    for c in range(sink):
        prices[0, c] = 0.0 if low < nodes.quota[c] < high else prices[0, c] - prices[0, sink]
    prices[0, sink] = 0.0
    return is_solved


@kernel
def add_pieces(rows: Array, pieces: Pieces, unit: float, means: Array, sums: Sums) -> None:
    """Fill `sums` from the pieces, where a mass of 1 weighs `unit`."""
    clear(sums)
    for piece in range(pieces.used[0]):
        weight = pieces.mass[piece] * unit
        tally(SSE, rows, pieces.point[piece], weight, means, pieces.cluster[piece], sums, 0.0)
