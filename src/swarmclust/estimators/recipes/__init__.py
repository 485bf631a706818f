"""Named methods. Each module here has a ``RECIPES`` dictionary, from name to `Recipe`."""

from collections.abc import Callable
from typing import NamedTuple

from sklearn.base import BaseEstimator


class Recipe(NamedTuple):
    """A method in one line, and a function of no arguments that returns its estimator."""

    summary: str
    make: Callable[[], BaseEstimator]
