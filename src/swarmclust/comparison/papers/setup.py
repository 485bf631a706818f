"""A paper's experiment, as its file in ``setups`` describes it."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from swarmclust.estimators import checks
from swarmclust.estimators.named import method

PAPERS = ("iboa", "asfa", "wbadpc", "qpso-fcm", "sfla-fcm")


def read_setup(name: str) -> dict[str, Any]:
    """Return the contents of a file in ``setups``."""
    return tomllib.loads((files(__package__) / "setups" / f"{name}.toml").read_text("utf-8"))


@dataclass(frozen=True)
class Claim:
    """Something that a paper asserts of `method`, which is its own unless named.

    Attributes:
        measure: A column of the summary, or ``"speed"``.
        relation: To each rival: ``"ahead"``, ``"behind"``, ``"level"`` or ``"not behind"``. Or
            ``"printed"``: no worse than the paper's own figure.
        pooled: Whether it is about the mean over `datasets`, rather than each of them.
    """

    text: str
    measure: str
    relation: str
    method: str
    datasets: Sequence[str]
    rivals: Sequence[str] = ()
    pooled: bool = False


@dataclass(frozen=True)
class Paper:
    """An experiment.

    Attributes:
        datasets: Each set's k.
        methods: Names of methods or of `variants`, which are a name and parameters.
        population: For every optimiser but our default's.
        headline: The measures that are tabulated by method and data set.
        printed: The paper's surviving figures, by data set, method and measure.
        curves, snapshots: Its figures that `compare` does not draw anyway.
    """

    title: str
    notes: Sequence[str]
    objective: str
    runs: int
    datasets: Mapping[str, int]
    methods: Sequence[str]
    headline: Sequence[str]
    claims: Sequence[Claim]
    scale: str | Mapping[str, str] = "none"
    population: int | None = None
    max_evaluations: int | None = None
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    printed: Mapping[str, Mapping[str, Mapping[str, float]]] = field(default_factory=dict)
    curves: Sequence[Mapping[str, Any]] = ()
    snapshots: Sequence[Mapping[str, Any]] = ()
    side_test: Mapping[str, Any] | None = None

    def scale_of(self, dataset: str) -> str:
        """Return a data set's scaling."""
        return self.scale if isinstance(self.scale, str) else self.scale[dataset]

    def estimators(self) -> dict[str, Any]:
        """Return the methods by title, at the paper's population."""
        made = {
            title: method(**self.variants.get(title, {"name": title})) for title in self.methods
        }
        for estimator in made.values():
            if self.population and "optimizer__population_size" in estimator.get_params():
                estimator.set_params(optimizer__population_size=self.population)
        return made


def load_paper(name: str) -> Paper:
    """Return the experiment of the paper whose method has this name."""
    setup = read_setup(checks.check_choice("paper", name, PAPERS))
    own = {"method": name, "datasets": list(setup["datasets"])}
    setup["claims"] = [Claim(**own | claim) for claim in setup["claims"]]
    return Paper(**setup)
