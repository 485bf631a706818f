"""The default optimiser: a small population of local optima that mate and compete."""

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.driver import UNLIMITED, Run
from swarmclust.optimizers.problem import Array, Matings, Search, Swarm

_SAME_COST = 1e-7  # costs within this share of each other are taken for one optimum
_MOST_COUNTED = 4096  # only the costs of the latest so many offspring count towards a quorum


class Memetic(Optimizer):
    """Chooses who mates and who survives. The problem makes and refines the offspring.

    Parameters:
        population_size: Distinct optima kept.
        brood_size: Offspring an iteration; they are made in parallel.
        patience: Iterations without a new member before the population starts afresh. Its
            best member rejoins once the new one has stalled too.
        quorum: End the search once this many offspring have reached the best cost, and one more for
            each that has not.
        agreement: The share of the best cost within which a child has reached it.
    """

    def __init__(
        self,
        population_size: int = 8,
        brood_size: int = 4,
        patience: int = 2,
        quorum: int = UNLIMITED,
        agreement: float = 1e-5,
    ) -> None:
        self.population_size = population_size
        self.brood_size = brood_size
        self.patience = patience
        self.quorum = quorum
        self.agreement = agreement

    def search(self, run: Run) -> Search:
        offspring = yield Matings([()] * self.population_size)
        costs = offspring.cost
        if self._agree(costs):
            return
        members = self._survivors(offspring)
        elite, stalled = None, 0
        while not self._agree(costs):
            before = members.cost
            offspring = yield Matings([self._parents(members, run) for _ in range(self.brood_size)])
            members = self._survivors(members, offspring)
            costs = np.append(costs[-_MOST_COUNTED:], offspring.cost)
            stalled = stalled + 1 if np.array_equal(members.cost, before) else 0
            if stalled < self.patience:
                continue
            stalled = 0
            if elite is None:
                elite = Swarm(members.x[:1], members.cost[:1])
                members = self._survivors((yield Matings([()] * self.population_size)))
            else:
                members, elite = self._survivors(members, elite), None

    def _agree(self, costs: Array) -> bool:
        hits = np.count_nonzero(costs <= costs.min() * (1 + self.agreement))
        misses = len(costs) - hits
        return bool(hits - misses >= self.quorum)

    def _parents(self, members: Swarm, run: Run) -> tuple[Array, ...]:
        """Pick the better of two draws, and any other member. A lone member asks for a restart."""
        size = len(members.cost)
        if size == 1:
            return ()
        first, rival, offset = run.rng.random(3)
        first = int(min(first, rival) * size)
        return members.x[first], members.x[(first + 1 + int(offset * (size - 1))) % size]

    def _survivors(self, *groups: Swarm) -> Swarm:
        x = np.concatenate([group.x for group in groups])
        cost = np.concatenate([group.cost for group in groups])
        order = np.argsort(cost, kind="stable")
        distinct = np.ones(len(order), bool)
        distinct[1:] = cost[order[1:]] * (1 - _SAME_COST) > cost[order[:-1]]
        kept = order[distinct][: self.population_size]
        return Swarm(x[kept], cost[kept])
