"""What a fit found, as the terminal, JSON and the page all give it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.common.notices import bare_name
from swarmclust.common.words import counted, listed, number, percent, shortened
from swarmclust.preparation.pipeline import TablePipeline
from swarmclust.profiles.choice import ChoiceOfK
from swarmclust.profiles.features import Influence, influences
from swarmclust.profiles.outliers import center_distances, find_fences
from swarmclust.profiles.statistics import Profile
from swarmclust.profiles.traits import NOISE_NAME, Traits
from swarmclust.tables.texts import as_text

_COSTS = {
    "sse": "sum of squared distances",
    "distance": "sum of distances",
    "silhouette": "minus the silhouette",
    "davies_bouldin": "Davies-Bouldin index",
    "calinski_harabasz": "minus the Calinski-Harabasz index",
}
_NO_STRUCTURE = (
    "The data have little cluster structure: they split no better than noise or a single group "
    "would. Treat these clusters as a convenient division, not as natural groups."
)
_CARD_AMOUNTS = 4
_FEW_COLUMNS = 4  # more that are treated alike are counted, and not listed
_FENCED_ROWS = 20_000  # The fences of outliers come from a sample of this size.
_FENCED_OF_A_CLUSTER = 100  # The sample grows until the average cluster has this many rows.
_WEIGHED_VALUES = 2**17  # enough to know each column's share of the distances to a point or two
_MOST_REWEIGHTED = 4  # columns that a sentence names for gaining weight, and for losing it
_TYPICAL_ROWS = 3
_LONGEST_ID = 40  # characters, which is room for a UUID


class Card(NamedTuple):
    """One cluster at a glance.

    Attributes:
        traits: What sets it apart, in words.
        amounts: Its share of each amount.
        typical: The ids of the rows nearest to its centre, if rows have ids.
    """

    label: int
    name: str
    size: int
    share: float
    traits: list[str]
    amounts: dict[str, float]
    typical: list[str]


@dataclass
class FitSummary:
    """A finished fit.

    Attributes:
        source: What was clustered.
        model: The fitted columns, scaling and estimator.
        profile: The clusters' statistics.
        n_rows: All rows, or pixels.
        n_complete: The rows without gaps.
        left_out: Why each unused column is not used.
        notes: What a user should know of the reading, as sentences.
        label: The column of known classes to score against.
        colors: Each cluster's colour in a recoloured picture, as ``#rrggbb``.
        preview: Returns a small PNG file of a recoloured picture.
    """

    source: str
    model: TablePipeline
    profile: Profile
    n_rows: int
    n_complete: int
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    label: str | None = None
    colors: list[str] = field(default_factory=list)
    preview: Callable[[], bytes] | None = None

    @property
    def estimator(self) -> Any:
        """The model's last step."""
        return self.model.estimator

    @property
    def title(self) -> str:
        """The name of what was clustered, without the folders above it."""
        return bare_name(self.source)

    @property
    def unit(self) -> str:
        """What a row is called."""
        return "pixel" if self.colors else "row"

    @property
    def n_valued(self) -> int:
        """The rows that have a value, and so are in a cluster or are noise."""
        return int(self.profile.totals.sizes.sum())

    @property
    def centers(self) -> Array:
        """The centres in the original units."""
        return self.model.scaler.inverse_transform(self.estimator.cluster_centers_)

    @cached_property
    def traits(self) -> Traits:
        """What sets each cluster apart."""
        return Traits(self.profile)

    @cached_property
    def names(self) -> dict[int, str]:
        """A short name for each of the profile's groups. That of a picture's is its colour."""
        if self.colors:
            return {i: self.colors[i] if i >= 0 else NOISE_NAME for i in self.profile.groups}
        return self.traits.names() | dict(enumerate(self.model.names_ or ()))

    @cached_property
    def distances(self) -> Array:
        """The distance from each of the profile's rows to its centre."""
        return center_distances(self.model, self.profile.rows.values, self.profile.rows.labels)

    @cached_property
    def fences(self) -> Array:
        """The distances beyond which rows are outliers."""
        rows = self.profile.rows
        count = _FENCED_OF_A_CLUSTER * self.profile.n_clusters
        drawn = rows.sample(max(_FENCED_ROWS, count))
        return find_fences(
            self.model, rows.values[drawn], rows.labels[drawn], self.profile.totals.sizes[:-1]
        )

    def typical(self, label: int, count: int = _TYPICAL_ROWS) -> list[int]:
        """Return the positions of the rows nearest to a centre. Rows with gaps come last."""
        rows = self.profile.rows
        if label < 0 or label not in rows.members:
            return []
        members = rows.members[label]
        distances = self.distances[members]
        distances[self._is_incomplete[members]] += 2 * distances.max() + 1  # past all the others
        limit = np.partition(distances, min(count, len(members)) - 1)[:count].max()
        near = np.flatnonzero(distances <= limit)
        return members[near[np.argsort(distances[near], kind="stable")[:count]]].tolist()

    @cached_property
    def _is_incomplete(self) -> Array:
        return np.isnan(self.profile.rows.values).any(axis=1) | self.profile.rows.wild

    def id_of(self, position: int) -> str:
        """Return the id of one of the profile's rows, or nothing if rows have no ids."""
        if (name := self.profile.columns.id) is None:
            return ""
        cell = as_text(self.profile.rows.cells[name].slice(position, 1))[0]
        return shortened(cell or "", _LONGEST_ID) or f"row {self.profile.rows.numbers[position]}"

    @cached_property
    def choice(self) -> ChoiceOfK:
        """How the number of clusters was chosen."""
        return ChoiceOfK(self.estimator)

    @cached_property
    def influences(self) -> list[Influence]:
        """What a learnt metric made of each column. Without one, it is empty."""
        if getattr(self.estimator, "whitening_", None) is None:
            return []
        values = self.profile.sample.values
        return influences(self.model, values[:: 1 + values.size // _WEIGHED_VALUES])

    @property
    def objective(self) -> str:
        """What `cost` measures."""
        if hasattr(self.estimator, "fuzziness_"):
            return "fuzzy"
        objective = getattr(self.estimator, "objective", "sse")
        return getattr(objective, "__name__", str(objective))

    @cached_property
    def cost(self) -> float:
        """The estimator's objective. Where it has none, the prepared squares about the means."""
        if hasattr(self.estimator, "cost_"):
            return float(self.estimator.cost_)
        rows = self.profile.rows
        cost = 0.0
        for label, members in rows.members.items():
            if label >= 0:
                variance = self.model.prepare(rows.values[members]).var(axis=0).sum()
                cost += variance * self.profile.totals.weights[label]
        return float(cost)

    @property
    def has_structure(self) -> bool:
        """Whether the data show real groups, as far as the method has tested that."""
        return getattr(self.estimator, "has_structure_", None) in (None, True)

    @property
    def warnings(self) -> list[str]:
        """What a reader should heed before relying on the clusters, as sentences."""
        warnings = [] if self.has_structure else [_NO_STRUCTURE]
        if doubt := self.choice.doubt:
            warnings.append(doubt)
        return warnings

    def _metric(self, most: int) -> str:
        def phrase(columns: list[Influence]) -> str:
            shares = [f"{c.column} ({percent(c.before)} to {percent(c.after)})" for c in columns]
            return listed(shares, most=most)

        parts = ["learnt from the clusters"]
        if gained := [column for column in self.influences if column.has_gained]:
            parts.append(f"more weight for {phrase(gained)}")
        if lost := [column for column in reversed(self.influences) if column.has_lost]:
            parts.append(f"{'less' if gained else 'less weight'} for {phrase(lost)}")
        return "; ".join(parts)

    def facts(self, most: int = 20) -> dict[str, str]:
        """Return what was done, under short headings. Lists stop after `most` items."""
        facts = {
            "Columns": listed(self.model.encoder.names, most=most),
            "Left out": _by_reason(self.left_out, most),
            "Prepared": _treatments(self.model.treatments(), most),
        }
        if self.influences:
            facts["Metric"] = self._metric(min(most, _MOST_REWEIGHTED))
        if weights := self.profile.columns.weights:
            facts["Weights"] = f"{weights}, which counts in the fit and in every share and median"
        blank, gappy = self.n_rows - self.n_valued, self.n_valued - self.n_complete
        if self.colors:
            facts["Transparent"] = f"{counted(blank, 'pixel')}, left out" if blank else ""
        else:
            fates = {"with gaps, labelled all the same": gappy, "with no values, unlabelled": blank}
            facts["Gaps"] = "; ".join(f"{counted(n, 'row')} {x}" for x, n in fates.items() if n > 0)
        if noise := int(self.profile.totals.sizes[-1]):
            facts["Noise"] = f"{counted(noise, self.unit)} in no cluster, labelled -1"
        facts["Clusters"] = str(self.choice)
        meaning = _COSTS.get(self.objective, self.objective)
        if self.objective == "fuzzy":
            meaning = f"fuzzy objective at m = {number(self.estimator.fuzziness_)}"
        facts["Cost"] = f"{number(self.cost, 6)} ({meaning})"
        if self.label is not None:
            index = self.profile.totals.adjusted_rand(self.label)
            facts["Agreement"] = f"adjusted Rand index {index:.3f} against {self.label}"
        return {heading: text for heading, text in facts.items() if text}

    def headline(self, method: str) -> str:
        """Return the result in one sentence."""
        clusters = counted(self.profile.n_clusters, "cluster")
        return f"{counted(self.n_rows, self.unit)} in {clusters}, by {method}"

    def card(self, label: int) -> Card:
        """Return a cluster at a glance, or the noise for -1."""
        profile = self.profile
        if self.colors:
            means = zip(profile.columns.numbers, profile.means[label], strict=True)
            traits = [", ".join(f"{name} {number(mean, 3)}" for name, mean in means)]
        else:
            traits = self.traits.texts(label)
        amounts = {
            name: shares[label]
            for name, shares in self.amounts.items()
            if np.isfinite(shares[label])
        }
        typical = list(map(self.id_of, self.typical(label))) if profile.columns.id else []
        size = int(profile.totals.sizes[label])
        return Card(label, self.names[label], size, profile.shares[label], traits, amounts, typical)

    @cached_property
    def amounts(self) -> dict[str, Array]:
        """The clusters' shares of the few amounts that a card shows, those asked for first."""
        described = self.profile.described.amounts if self.profile.described else {}
        return dict(islice((described | self.profile.amounts).items(), _CARD_AMOUNTS))

    def _described_figures(self) -> dict[str, dict[str, list[float | None]]]:
        found: dict[str, dict[str, list[float | None]]] = {}
        for column, name, _, values, _ in self.profile.described_statistics():
            figures = values[: self.profile.n_clusters].tolist()
            found.setdefault(column, {})[name] = [x if np.isfinite(x) else None for x in figures]
        return found

    def as_json(self, method: str) -> dict[str, Any]:
        """Return the summary for a program. Of unused columns, it has only those described."""
        k = self.profile.n_clusters
        sizes = self.profile.totals.sizes[:-1]
        is_named = self.colors or self.model.names_
        names = self.names if is_named else self.traits.names(with_unused=False)
        result = {
            "method": method,
            "n_rows": self.n_rows,
            "n_complete": self.n_complete,
            "n_labelled": int(sizes.sum()),
            "columns": list(self.model.encoder.names),
            "left_out": self.left_out,
            "scale": self.model.scaler.kind,
            "prepared": self.model.treatments(),
            "n_clusters": k,
            "objective": self.objective,
            "cost": self.cost,
            "sizes": sizes.tolist(),
            "shares": self.profile.shares[:-1].tolist(),
            "names": [names[label] for label in range(k)],
            "amounts": {name: each[:-1].tolist() for name, each in self.profile.amounts.items()},
            "features": list(self.model.encoder.get_feature_names_out()),
            "centers": self.centers.tolist(),
        }
        if weights := self.profile.columns.weights:
            result["weights"] = weights
        if described := self._described_figures():
            result["described"] = described
        if self.objective == "fuzzy":
            result["fuzziness"] = float(self.estimator.fuzziness_)
        if (choice := self.choice).scores:
            result["has_structure"] = self.has_structure
            result["k_in_doubt"] = choice.doubt is not None
            result["k_scores"] = [
                {
                    "n_clusters": tried,
                    "score": score if np.isfinite(score) else None,
                    "votes": choice.votes.get(tried, 0.0) if choice.votes else None,
                }
                for tried, score in choice.scores.items()
            ]
        if self.influences:
            result["influence"] = {name: [before, after] for name, before, after in self.influences}
        if self.label is not None:
            result["ari"] = self.profile.totals.adjusted_rand(self.label)
        return result


def _treatments(treatments: dict[str, str], most: int) -> str:
    """Return what was done to the columns, without listing again those of the commonest kind."""
    ((commonest, count),) = Counter(treatments.values()).most_common(1)
    others = _by_reason({name: how for name, how in treatments.items() if how != commonest}, most)
    if not others:
        return commonest
    if count <= _FEW_COLUMNS:
        return _by_reason(treatments, most)
    return f"{others}; the other {count:,} columns ({commonest})"


def _by_reason(reasons: dict[str, str], most: int) -> str:
    """Return columns grouped by what is said of them, as in ``a and b (text); c (empty)``."""
    groups: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        groups.setdefault(reason, []).append(name)
    return "; ".join(f"{listed(names, most=most)} ({reason})" for reason, names in groups.items())
