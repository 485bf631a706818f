"""The frontier of Dijkstra's search: a binary heap of nodes, by their distance so far."""

from typing import NamedTuple

import numpy as np

from swarmclust.kernels.arrays import Array
from swarmclust.kernels.jit import inlined, routine

_POPPED = np.uint32(2**32 - 1)  # the place of a node that has left the heap


class Frontier(NamedTuple):
    """The nodes that a search has met."""

    distances: Array  # infinite for a node that has not been met
    heap: Array
    places: Array  # each node's place in the heap
    met: Array
    counts: Array  # (2,): of `heap` and of `met`


def empty_frontier(n_nodes: int) -> Frontier:
    """Allocate for a graph of `n_nodes`."""
    heap, places, met = np.empty((3, n_nodes), np.uint32)
    return Frontier(np.full(n_nodes, np.inf), heap, places, met, np.zeros(2, np.int64))


@inlined
def forget(frontier: Frontier) -> None:
    """Ready the frontier for another search, in the time of the nodes that the last one met."""
    for place in range(frontier.counts[1]):
        frontier.distances[frontier.met[place]] = np.inf
    frontier.counts[0] = frontier.counts[1] = 0


@inlined
def is_popped(frontier: Frontier, node: int) -> bool:
    """Whether this search has taken `node` off the heap, which makes its distance final."""
    return bool(frontier.distances[node] < np.inf and frontier.places[node] == _POPPED)


@inlined
def shorten(frontier: Frontier, node: int, distance: float) -> None:
    """Give a shorter `distance` to a node that is new, or still in the heap."""
    distances, heap, places, met, counts = frontier
    if distances[node] == np.inf:
        places[node], met[np.uint64(counts[1])] = counts[0], node
        counts[0], counts[1] = counts[0] + 1, counts[1] + 1
    place, distances[node] = np.uint64(places[node]), distance
    while place > 0:
        above = np.uint64((np.int64(place) - 1) >> 1)
        if distances[heap[above]] <= distance:
            break
        heap[place], places[heap[above]] = heap[above], place
        place = above
    heap[place], places[node] = node, place


@routine
def pop_nearest(frontier: Frontier) -> int:
    """Take the nearest node off the heap, which must not be empty."""
    distances, heap, places, _, counts = frontier
    count = counts[0] = counts[0] - 1
    nearest, last, place = heap[0], heap[np.uint64(count)], 0
    while 2 * place + 1 < count:
        left, right = 2 * place + 1, min(2 * place + 2, count - 1)
        is_nearer = distances[heap[np.uint64(right)]] < distances[heap[np.uint64(left)]]
        below = right if is_nearer else left
        node = heap[np.uint64(below)]
        if distances[last] <= distances[node]:
            break
        heap[np.uint64(place)], places[node] = node, place
        place = below
    heap[np.uint64(place)], places[last] = last, place
    places[nearest] = _POPPED
    return nearest
