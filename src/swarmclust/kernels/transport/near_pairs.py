"""Shortest paths among many clusters, where each point keeps to its list.

In the frontier, node ``k + 1 + a`` stands for the moves out of `a` that are not on its border.
"""

from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import ABORT, is_raised
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.transport.borders import (
    UNLINKED,
    Borders,
    Members,
    add_mass,
    entries_of,
    offer_moves,
    renew_border,
)
from swarmclust.kernels.transport.frontier import Frontier, forget, is_popped, pop_nearest, shorten
from swarmclust.kernels.transport.nodes import (
    BEFORE,
    JOINED,
    LEFT,
    NONE,
    Nodes,
    raise_prices,
    set_quotas,
    settle_prices,
    withdraw,
)

# Shortest paths leave ties, which rounding would break at random when the prices are used again.
# A point therefore stays where it is unless another cluster is cheaper by this share.
TIE = 1e-12


class Graph(NamedTuple):
    """All that a search reads and writes."""

    members: Members
    borders: Borders
    frontier: Frontier
    nodes: Nodes
    is_stuck: Array  # whether a search has found no path from a node to one with room


@routine
def _assign_by_price(masses: Array, graph: Graph) -> None:
    """Put each point whole in the cheapest cluster of its list."""
    members, borders, _, nodes, is_stuck = graph
    for a in range(len(members.latest)):
        nodes.excess[a], members.latest[a], is_stuck[a] = 0, NONE, False
        borders.counts[a], borders.limits[a] = 0, -np.inf
    is_stuck[-1] = False
    for i in range(len(masses)):
        chosen, lowest = np.uint64(0), np.inf
        for entry in entries_of(members, i):
            priced = members.costs[entry] + nodes.prices[np.uint32(members.clusters[entry])]
            priced -= TIE * abs(priced) if members.masses[entry] else 0.0
            chosen, lowest = entry if priced < lowest else chosen, min(priced, lowest)
            members.masses[entry], members.links[entry] = 0, UNLINKED
        add_mass(members, chosen, masses[i])
        nodes.excess[np.uint32(members.clusters[chosen])] += masses[i]
    set_quotas(nodes)


@inlined
def _relax(graph: Graph, a: int, b: int, loss: float, left: int, joined: int) -> None:
    """Shorten the way to `b` by an edge from `a`, which the search has reached."""
    _, _, frontier, nodes, is_stuck = graph
    distance = frontier.distances[a] + max(loss + nodes.prices[b] - nodes.prices[a], 0.0)
    # A move past a border is followed late, and by rounding may seem to shorten a final way.
    if distance < frontier.distances[b] and not (is_stuck[b] or is_popped(frontier, b)):
        shorten(frontier, b, distance)
        nodes.steps[b, BEFORE], nodes.steps[b, LEFT], nodes.steps[b, JOINED] = a, left, joined


@inlined
def _follow_border(graph: Graph, a: int) -> None:
    members, borders, frontier, nodes, _ = graph
    sink, start = np.uint32(len(members.latest)), frontier.distances[a] - nodes.prices[a]
    if nodes.quota[a] < nodes.high:
        _relax(graph, a, sink, 0.0, sink, sink)
    if borders.limits[a] == -np.inf:
        renew_border(members, borders, nodes.prices, a)
    for place in range(np.uint64(borders.counts[a])):
        b, loss = np.uint32(borders.targets[a, place]), borders.losses[a, place]
        if start + loss + nodes.prices[b] < frontier.distances[b]:
            left, joined = borders.entries[a, place, 0], borders.entries[a, place, 1]
            if members.masses[left]:
                _relax(graph, a, b, loss, left, joined)
    if borders.limits[a] < np.inf:
        beyond = max(start + borders.limits[a], frontier.distances[a])
        shorten(frontier, np.uint32(sink + 1 + a), beyond)


@inlined
def _follow_all_moves(graph: Graph, a: int) -> None:
    """Go past the border of `a`, which has proved too near, and renew it for the next search."""
    members = graph.members
    entry = members.latest[a]
    while entry != NONE:
        left = np.uint32(entry)
        if members.masses[left]:
            for joined in entries_of(members, left // np.uint32(members.width)):
                b, loss = members.clusters[joined], members.costs[joined] - members.costs[left]
                _relax(graph, a, np.uint32(b), loss, left, np.uint32(joined))
        entry = members.links[left]
    renew_border(members, graph.borders, graph.nodes.prices, a)


@inlined
def _room(nodes: Nodes, node: int, source: int) -> int:
    """Return the mass that `node` takes. The sink takes any, as it leads on to every cluster."""
    if node == source:
        return 0
    return nodes.high if node == len(nodes.excess) - 1 else max(-nodes.excess[node], 0)


@inlined
def _search(graph: Graph, source: int, wanted: int) -> tuple[int, int]:
    """Search until `wanted` nodes have room. Return the numbers reached and with room."""
    _, _, frontier, nodes, _ = graph
    sink, n_reached, n_found = len(nodes.excess) - 1, 0, 0
    forget(frontier)
    shorten(frontier, np.uint32(source), 0.0)
    while frontier.counts[0]:
        node = np.uint32(pop_nearest(frontier))
        if node > sink:
            _follow_all_moves(graph, np.uint32(node - sink - 1))
            continue
        nodes.reached[np.uint64(n_reached)] = node
        n_reached += 1
        if _room(nodes, node, source):
            n_found += 1
            if n_found == wanted:
                break
        if node < sink:
            _follow_border(graph, node)
            continue
        for b in range(sink):
            if nodes.quota[b] > nodes.low:
                _relax(graph, node, np.uint32(b), 0.0, node, node)
    return n_reached, n_found


@inlined
def _send(graph: Graph, source: int, target: int) -> None:
    """Send as much mass as the path to `target` can carry."""
    members, borders, _, nodes, _ = graph
    sink, b = len(members.latest), target
    mass = withdraw(nodes, members.masses, source, target, _room(nodes, target, source))
    while mass and b != source:
        a, joined = nodes.steps[b, BEFORE], nodes.steps[b, JOINED]
        if a != sink and b != sink:
            add_mass(members, joined, mass)
            if members.masses[joined] == mass:
                offer_moves(members, borders, nodes.prices, b, joined)
        b = a


@routine
def _relieve(graph: Graph, source: int, wanted: int) -> bool:
    """Send mass from `source` to the nearest nodes with room. Return False if there are none."""
    nodes = graph.nodes
    n_reached, n_found = _search(graph, source, wanted)
    if not n_found:
        for node in nodes.reached[:n_reached]:
            graph.is_stuck[node] = True
        return False
    raise_prices(nodes, graph.frontier.distances, n_reached)
    for node in nodes.reached[:n_reached]:
        if _room(nodes, node, source):
            _send(graph, source, node)
    return True


@kernel
def fit_sizes(masses: Array, graph: Graph, floors: Array, stop: Array) -> bool:
    """Share out the points' `masses`, and update the prices of the nodes and the lists' `floors`.

    Return False if the fit was aborted, or if the lists allow no way. The points of the clusters
    that are stuck then need other entries.
    """
    excess, sink, is_solved = graph.nodes.excess, len(graph.members.latest), True
    _assign_by_price(masses, graph)
    for source in range(sink + 1):
        if source == sink and not is_solved:
            break
        while excess[source] > 0 and not (graph.is_stuck[source] or is_raised(stop, ABORT)):
            wanted = 1
            if source == sink:  # its search meets every cluster, so it serves half of those in need
                n_lacking = 0
                for a in range(sink):
                    if excess[a] < 0:
                        n_lacking += 1
                wanted = (n_lacking + 1) // 2
            is_solved &= _relieve(graph, source, wanted)
    lowered = settle_prices(graph.nodes)
    for i in range(len(floors)):
        floors[i] -= lowered
    return is_solved and not is_raised(stop, ABORT)
