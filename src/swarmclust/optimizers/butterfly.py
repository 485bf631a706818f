"""Butterfly optimisation (Arora and Singh 2019), and Zheng's improved form, IBOA (2020).

Equation numbers are Zheng's. Our readings: the stimulus I is the cost; all butterflies move at
once and keep a move that is no worse; (4), printed as ``b / c * T``, is ``b / (c * T)``.
"""

from dataclasses import dataclass

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.draws import brightness, distinct, indices, positive, roulette
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Array, Search, Swarm


@dataclass(eq=False, repr=False)
class Butterfly(Optimizer):
    """Steps grow with a butterfly's fragrance, so they depend on the units of the cost.

    Parameters:
        population_size: Butterflies.
        switch_probability: p, the chance of the global move.
        modality: The first c.
        exponent: a.
        modality_growth: b.
    """

    name = "boa"

    population_size: int = 50
    switch_probability: float = 0.8
    modality: float = 0.01
    exponent: float = 0.1
    modality_growth: float = 0.025

    def _local_step(self, run: Run, x: Array, j: Array, k: Array, fragrance: Array) -> Array:
        r = run.rng.random((len(x), 1))
        return (r * r * x[j] - x[k]) * fragrance  # (3)

    def _offspring(self, rng: np.random.Generator, swarm: Swarm) -> Array | None:
        return None

    def search(self, run: Run) -> Search:
        n, rng = self.population_size, run.rng
        swarm = yield run.sample(n)
        modality = self.modality
        spent = 0.0  # the share of the budget that earlier iterations took
        for _ in run.iterations():
            x = swarm.x
            fragrance = modality * positive(swarm.cost)[:, None] ** self.exponent  # (1)
            switch, r1, r2 = rng.random((3, n, 1))
            global_step = (r1 * r2 * run.best - x) * fragrance  # (2)
            j, k = distinct(rng, n, 2, n)
            local_step = self._local_step(run, x, j, k, fragrance)
            step = np.where(switch < self.switch_probability, global_step, local_step)
            swarm.keep_better((yield x + step))
            if (offspring := self._offspring(rng, swarm)) is not None:
                swarm = yield offspring
            share = run.progress - spent  # 1 / T, whichever budget sets T
            if modality:
                modality += self.modality_growth * share / modality  # (4)
            spent += share


@dataclass(eq=False, repr=False)
class ImprovedButterfly(Butterfly):
    """Butterflies whose local move follows the best, and which then breed.

    Parameters:
        switch_probability: p, which the paper lowers.
        crossover_probability: For each consecutive pair.
        mutation_probability: For each butterfly. The paper prints none; this is our reading, as
            are a and b, which are the original's.
        guided_move: False puts the plain local move (3) back in place of (6), for an ablation.
        genetic_operators: False leaves out selection, crossover and mutation, likewise. The others
            are those of `Butterfly`.
    """

    name = "iboa"

    switch_probability: float = 0.1
    crossover_probability: float = 0.85
    mutation_probability: float = 0.1
    guided_move: bool = True
    genetic_operators: bool = True

    def _local_step(self, run: Run, x: Array, j: Array, k: Array, fragrance: Array) -> Array:
        if not self.guided_move:
            return super()._local_step(run, x, j, k, fragrance)
        r1, r2 = run.rng.random((2, len(x), 1))
        return r1 * (x[j] - x[k]) + r2 * (run.best - x)  # (6)

    def _offspring(self, rng: np.random.Generator, swarm: Swarm) -> Array | None:
        """Draw parents by 1 / cost, swap the tails of pairs, and reverse a stretch of a few."""
        if not self.genetic_operators:
            return None
        n, width = swarm.x.shape
        x = swarm.x[roulette(rng, brightness(swarm.cost), n)]
        pairs = n // 2
        first, second = x[0 : 2 * pairs : 2], x[1 : 2 * pairs : 2]
        tail = np.arange(width) > indices(rng, width - 1, (pairs, 1))
        tail &= rng.random((pairs, 1)) < self.crossover_probability
        first[:], second[:] = np.where(tail, second, first), np.where(tail, first, second)
        mutants = np.flatnonzero(rng.random(n) < self.mutation_probability)
        ends = np.sort(indices(rng, width, (len(mutants), 2)))
        for i, (start, end) in zip(mutants.tolist(), ends.tolist(), strict=True):
            x[i, start : end + 1] = x[i, start : end + 1][::-1]
        return x
