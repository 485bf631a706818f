"""Swarm optimisers. Each is a generator that yields positions and is sent their costs."""

from swarmclust.optimizers.base import Optimizer, Swarm
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.memetic import Memetic

__all__ = ["Memetic", "Optimizer", "Run", "Swarm"]
