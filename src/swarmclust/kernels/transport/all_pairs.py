"""Shortest paths among few clusters, where every pair has an edge."""

from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import ABORT, is_raised, load_strip, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import STRIP, TILE, bits, first_lane, full_strip, least, lesser, where
from swarmclust.kernels.transport.edges import (
    Edges,
    Pieces,
    arrive,
    begin_pieces,
    piece_in,
    renew_edge,
)
from swarmclust.kernels.transport.lists import Centers
from swarmclust.kernels.transport.nodes import (
    BEFORE,
    LEFT,
    NONE,
    Nodes,
    raise_prices,
    set_quotas,
    settle_prices,
    withdraw,
)


class Pending(NamedTuple):
    """The state of Dijkstra's search, as lines of lanes."""

    distances: Array  # (1, padded k + 1): the shortest so far, or NaN once it is final
    parents: Array  # (1, padded k + 1): the node that it comes by
    final: Array  # (padded k + 1,): the distances that are final


def empty_pending(k: int) -> Pending:
    """Allocate for `k` clusters and the sink."""
    lines = aligned((3, 1, padded(k + 1, TILE)), np.float64)
    return Pending(lines[0], lines[1], lines[2, 0])


@inlined
def _relax(edges: Edges, nodes: Nodes, pending: Pending, a: int, b: int) -> None:
    """Shorten the way to node `b` by way of `a`, if an edge joins them."""
    sink, loss = len(edges.loss), 0.0
    if a != sink and b != sink:
        loss = edges.loss[a, b]
    elif nodes.quota[min(a, b)] == (nodes.low if a == sink else nodes.high):
        return
    distance = pending.final[a] - nodes.prices[a] + loss + nodes.prices[b]
    if distance < pending.distances[0, b]:
        pending.distances[0, b], pending.parents[0, b] = distance, a


@inlined
def _relax_all(edges: Edges, nodes: Nodes, pending: Pending, prices: Array, a: int) -> None:
    """Shorten the ways by `a` to every node. `prices` are the nodes', as a line."""
    sink, start = len(edges.loss), pending.final[a] - nodes.prices[a]
    if a == sink:
        for b in range(sink):
            _relax(edges, nodes, pending, a, b)
        return
    distances, parents, _ = pending
    for b in range(0, sink, STRIP):
        distance = load_strip(edges.loss, a, b) + start + load_strip(prices, 0, b)
        known = load_strip(distances, 0, b)
        store(parents, 0, b, where(distance < known, float(a), load_strip(parents, 0, b)))
        store(distances, 0, b, lesser(distance, known))
    _relax(edges, nodes, pending, a, sink)


@inlined
def _nearest_pending(distances: Array, count: int) -> int:
    lanes = full_strip(np.inf)
    for b in range(0, count, STRIP):
        lanes = lesser(load_strip(distances, 0, b), lanes)
    lowest = least(lanes)
    for b in range(0, count, STRIP):
        found = bits(load_strip(distances, 0, b) <= lowest)
        if found:
            return b + first_lane(found)
    return NONE


@inlined
def _join_moves(pieces: Pieces, nodes: Nodes, source: int, b: int) -> None:
    """If the last two moves on the path to `b` are of one point, make them one move.

    It is as long, so only rounding prefers the two. They could carry no more than the point's piece
    in between, however small, and would refill that piece for the next path.
    """
    steps, sink = nodes.steps, len(pieces.latest)
    a = steps[b, BEFORE]
    if a == source or steps[a, BEFORE] == sink:
        return
    if pieces.point[steps[a, LEFT]] == pieces.point[steps[b, LEFT]]:
        steps[b, BEFORE], steps[b, LEFT] = steps[a, BEFORE], steps[a, LEFT]


@routine
def _search(
    rows: Array,
    means: Array,
    pieces: Pieces,
    edges: Edges,
    nodes: Nodes,
    pending: Pending,
    source: int,
) -> int:
    """Return the nearest node that lacks mass, and raise prices until the way to it is free."""
    sink, prices = len(means), nodes.prices.reshape((1, -1))
    b, n_reached = source, 0
    for c in range(0, pending.distances.shape[1], STRIP):
        store(pending.distances, 0, c, full_strip(np.inf))
    pending.distances[0, source] = 0.0
    while True:
        pending.final[b], pending.distances[0, b] = pending.distances[0, b], np.nan
        nodes.reached[n_reached] = b
        n_reached += 1
        if nodes.excess[b] < 0:
            break
        _relax_all(edges, nodes, pending, prices, b)
        while True:
            b = _nearest_pending(pending.distances, sink + 1)
            a = nodes.steps[b, BEFORE] = int(pending.parents[0, b])
            if a == sink or b == sink:
                break
            piece = nodes.steps[b, LEFT] = piece_in(pieces, int(edges.mover[a, b]), a)
            if piece != NONE:
                _join_moves(pieces, nodes, source, b)
                break
            # The edge's point has left, so the way to `b` is found again with the next point.
            renew_edge(rows, means, pieces, edges, a, b)
            pending.distances[0, b] = np.inf
            for node in nodes.reached[:n_reached]:
                _relax(edges, nodes, pending, np.int64(node), b)
    raise_prices(nodes, pending.final, n_reached)
    return b


@kernel
def fit_sizes(
    rows: Array,
    masses: Array,
    centers: Centers,
    pieces: Pieces,
    edges: Edges,
    nodes: Nodes,
    pending: Pending,
    stop: Array,
) -> bool:
    """Go from `assign_by_price` to the optimum, in `pieces` and the prices of `nodes`.

    The limits must be possible to meet. Return False if `pieces` ran out of room or the fit was
    aborted; the prices are then still better than they were.
    """
    sink, is_solved = len(centers.means), True
    begin_pieces(masses, pieces, edges, nodes.excess)
    set_quotas(nodes)
    for source in range(sink + 1):
        while nodes.excess[source] > 0:
            if pieces.used[0] + sink > len(pieces.mass) or is_raised(stop, ABORT):
                is_solved = False
                break
            b = _search(rows, centers.means, pieces, edges, nodes, pending, source)
            mass = withdraw(nodes, pieces.mass, source, b, -nodes.excess[b])
            while b != source:
                a = np.int64(nodes.steps[b, BEFORE])
                if a != sink and b != sink:
                    point = np.int64(pieces.point[nodes.steps[b, LEFT]])
                    arrive(rows, centers, pieces, edges, point, b, mass)
                b = a
    settle_prices(nodes)
    return is_solved
