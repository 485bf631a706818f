"""What is saved of each kind of model. Nothing else reaches a file.

The names of kinds, parameters and attributes here are the file format, and they never change. A
class may move or be renamed (`Schema.home`), and so may a private attribute (`_HELD_IN`).

To save a new parameter or attribute, list it. A file without the parameter gets the constructor's
default; an attribute that earlier files lack must be in `_OPTIONAL`, or be filled in by a
migration (`format2`). Once a format is released, any such addition needs a new `FORMAT_VERSION`,
so that the earlier release asks for an upgrade instead of calling the file damaged.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from swarmclust.estimators.centers import MOST_CLUSTERS
from swarmclust.files.limits import MOST_COLUMNS
from swarmclust.saving import fields
from swarmclust.saving.fields import COORDINATES, LARGEST, ArrayOf, Count, Field, require
from swarmclust.saving.streams import StreamField
from swarmclust.search.history import without_early_centers

# The attributes that an object holds under another name.
_HELD_IN = {
    "set_output": "_sklearn_output_config",
    "cluster_weights": "_cluster_weights",
    "rows_type": "_rows_type",
    "summary": "_stream",
    "distinct_rows": "points_",
    "distinct_labels": "point_labels_",
}
# The attributes that a model may lack. One that is a lazy Dask result is left out.
_OPTIONAL = {
    *("set_output", "feature_names_in_", "labels_", "membership_", "probabilities_"),
    *("cluster_weights", "summary", "n_steps_", "tame_", "tails_", "knees_", "weight_"),
    *("rows_type", "names_", "baseline_"),
}


class Schema(NamedTuple):
    """All that is saved of one class.

    Attributes:
        home: Where the class is, as ``module:name``. It is imported only when a file needs it,
            and the file does not record it.
        parameters: Arguments of its constructor. One that a file lacks takes its default.
        attributes: What `fit` sets and cannot be rebuilt.
        finish: Completes a restored object, or raises ValueError if its fields contradict each
            other.
    """

    home: str
    parameters: Mapping[str, Field]
    attributes: Mapping[str, Field]
    finish: Callable[[Any], None] = lambda _: None


@dataclass
class Object(Field):
    """An instance of one of the classes in `schemas`, stored under the name of its kind."""

    schemas: Mapping[str, Schema]

    def write(self, value: Any) -> Any:
        kinds = {schema.home: kind for kind, schema in self.schemas.items()}
        if not (kind := kinds.get(f"{type(value).__module__}:{type(value).__qualname__}")):
            raise fields.foreign(value)
        schema = self.schemas[kind]
        attributes = {}
        for name, attribute in schema.attributes.items():
            held_in = _HELD_IN.get(name, name)
            if hasattr(value, held_in) and not hasattr(getattr(value, held_in), "__dask_graph__"):
                attributes[name] = attribute.write(getattr(value, held_in))
        parameters = fields.Entries(**schema.parameters).write(vars(value))
        return {"kind": kind, "parameters": parameters, "attributes": attributes}

    def read(self, stored: Any, sizes: fields.Sizes) -> Any:
        require(stored["kind"] in self.schemas, f"the kind {stored['kind']!r:.60} is unknown here")
        home, parameters, attributes, finish = self.schemas[stored["kind"]]
        given = fields.Entries(parameters.keys(), **parameters).read(stored["parameters"], sizes)
        value = resolve_name(home)(**given)
        fitted = fields.Entries(_OPTIONAL, **attributes).read(stored["attributes"], sizes)
        for name, item in fitted.items():
            setattr(value, _HELD_IN.get(name, name), item)
        finish(value)
        return value


def _parameters(names: str) -> dict[str, Field]:
    """Return the fields of an estimator's parameters.

    One that only `fit` reads may be any single value, since `fit` checks it. Those that `predict`,
    `transform` or `score` read need a stricter field.
    """
    special = {
        "optimizer": fields.OptimizerField(),
        "init": fields.Init(),
        "random_state": fields.Seed(),
        "n_threads": fields.OrNone(Count(1)),
    }
    return {name: special.get(name, Field()) for name in names.split()}


_FINITE = (-LARGEST, LARGEST)
_POSITIVE = (np.finfo(float).smallest_subnormal, LARGEST)
_SHARES = (0, 1.001)  # with room for rounding
_MOST_FUZZINESS = 500  # what a fit accepts for two clusters; it accepts less for more
_INDICES = (
    "silhouette",
    "davies_bouldin",
    "davies-bouldin",
    "calinski_harabasz",
    "calinski-harabasz",
)

_OUTPUT = {
    "set_output": fields.Entries(
        ["transform"], transform=fields.OneOf("default", "pandas", "polars")
    )
}

_CLUSTERS = {
    "n_features_in_": Count(1, of="features"),
    "feature_names_in_": fields.FeatureNames(),
    "rows_type": fields.OneOf("float32", "float64"),
    "n_clusters_": Count(1, of="clusters"),
    "cluster_centers_": ArrayOf("float64", "clusters", "features", within=COORDINATES),
    "labels_": ArrayOf("int32", "rows", within=(-1, "clusters")),
}

_SEARCH_PARAMETERS = _parameters(
    "n_clusters effort max_time max_evaluations max_iter optimizer refine init max_clusters "
    "n_threads random_state verbose"
)
_SEARCH_ATTRIBUTES = {
    **_CLUSTERS,
    **_OUTPUT,
    "n_clusters_": Count(1, MOST_CLUSTERS, of="clusters"),
    "cost_": fields.Number(),
    "inertia_": fields.Number(),
    "n_evaluations_": Count(),
    "n_iter_": Count(),
    "has_structure_": fields.OneOf(True, False, None),
    "history_": fields.History(),
    "k_scores_": fields.Records(
        n_clusters=ArrayOf("int64", "scores"),
        cost=ArrayOf("float64", "scores"),
        score=ArrayOf("float64", "scores"),
        votes=ArrayOf("float64", "scores"),
    ),
    # For `partial_fit` to go on: the first after `fit`, and the others after batches.
    "cluster_weights": ArrayOf("float64", None, within=(0, LARGEST)),
    "summary": StreamField(),
    "n_steps_": Count(1, 2**60),
}


def _finish_search(model: Any) -> None:
    if any(centers is None for centers in model.history_["centers"]):
        model.history_ = without_early_centers(model.history_, model.cluster_centers_)


# A density model labels a new row as the nearest of these. Its index of them is rebuilt.
_NEIGHBORS = {
    **_CLUSTERS,
    "distinct_rows": ArrayOf("float64", "distinct rows", "features", within=COORDINATES),
    "distinct_labels": ArrayOf("int32", "distinct rows", within=(0, "clusters")),
}
_WITH_NOISE = {"distinct_labels": ArrayOf("int32", "distinct rows", within=(-1, "clusters"))}
_PEAKS = {  # "fitted rows" are fewer than "rows" where a sample of a Dask collection was fitted
    **_NEIGHBORS,
    "density_": ArrayOf("float64", "fitted rows"),
    "delta_": ArrayOf("float64", "fitted rows"),
    "center_indices_": ArrayOf("int64", "clusters", within=(0, "fitted rows")),
}

_FLOAT32_CENTERS = ArrayOf("float64 float32", "clusters", "features", within=COORDINATES)

_ESTIMATORS = {
    "swarm-kmeans": Schema(
        "swarmclust.estimators.kmeans:SwarmKMeans",
        {
            **_SEARCH_PARAMETERS,
            **_parameters("min_cluster_size max_cluster_size"),
            "objective": fields.OneOf("sse", "distance", *_INDICES),
            "metric": fields.OneOf("euclidean", "cosine", "mahalanobis"),
        },
        {
            **_SEARCH_ATTRIBUTES,
            "metric_": fields.OneOf("euclidean", "cosine", "mahalanobis"),
            "whitening_": fields.OrNone(ArrayOf("float64", "features", "features", within=_FINITE)),
        },
        finish=_finish_search,
    ),
    "swarm-fcm": Schema(
        "swarmclust.estimators.fuzzy:SwarmFuzzyCMeans",
        {**_SEARCH_PARAMETERS, "fuzziness": Field()},
        {
            **_SEARCH_ATTRIBUTES,
            "fuzziness_": fields.Number(above=1, high=_MOST_FUZZINESS),
            "membership_": ArrayOf("float64 float32", "rows", "clusters", within=_SHARES),
        },
        finish=_finish_search,
    ),
    "sklearn-kmeans": Schema(
        "swarmclust.estimators.compatible:KMeans",
        _parameters("n_clusters n_init max_iter tol verbose copy_x algorithm init random_state"),
        {**_SEARCH_ATTRIBUTES, "cluster_centers_": _FLOAT32_CENTERS},
        finish=_finish_search,
    ),
    "density-peaks": Schema(
        "swarmclust.estimators.density:DensityPeaks",
        _parameters(
            "n_clusters cutoff kernel metric min_cluster_size noise n_threads random_state verbose"
        ),
        {
            **_PEAKS,
            **_WITH_NOISE,
            "distinct_rows": ArrayOf("float64", "distinct rows", None, within=COORDINATES),
            "metric_": fields.OneOf("euclidean", "cosine", "haversine"),
            "reaches_": fields.OrNone(ArrayOf("float64", "clusters", within=(0, LARGEST))),
            "probabilities_": ArrayOf("float64", "fitted rows", within=_SHARES),
            "halo_": ArrayOf("bool", "fitted rows"),
            "cutoff_": fields.OrNone(fields.Number()),
            "n_neighbors_": fields.OrNone(Count()),
        },
    ),
    "dpc": Schema(
        "swarmclust.estimators.classic:DPC",
        _parameters("n_clusters quantile kernel n_threads"),
        {**_PEAKS, "cutoff_": fields.Number()},
    ),
    "wbadpc": Schema(
        "swarmclust.estimators.classic:WBADPC",
        _parameters("n_clusters kernel optimizer max_iter n_threads random_state"),
        {**_PEAKS, "cutoff_": fields.Number(), "silhouette_": fields.Number(), "n_iter_": Count()},
    ),
    "knn-dpc": Schema(
        "swarmclust.estimators.classic:KNNDPC",
        _parameters("n_clusters n_neighbors n_threads"),
        {**_PEAKS, "n_neighbors_": Count()},
    ),
    "dbscan": Schema(
        "swarmclust.estimators.classic:QuantileDBSCAN",
        _parameters("min_samples quantile n_threads"),
        {
            **_NEIGHBORS,
            **_WITH_NOISE,
            "n_clusters_": Count(0, of="clusters"),
            "eps_": fields.Number(above=0),
        },
    ),
}

_NUMBERS = fields.ListOf(fields.Number())
_VALUES = fields.ListOf(Field())
_BOOLEAN = fields.OneOf(True, False)
_QUANTITY = {"missing": _VALUES, "unit": Field(), "usual": fields.OrNone(_NUMBERS)}


def _check_kind(kind: Any) -> None:
    require(isinstance(kind.name, str), "its name is not text")
    for field, length in {"usual": 3, "numbers": 2}.items():
        found = getattr(kind, field, None)
        require(found is None or len(found) == length, f"{field} is not {length} numbers")


def _kind(home: str, **parameters: Field) -> Schema:
    """Return the schema of a kind of column, whose fields are all parameters."""
    home = f"swarmclust.preparation.kinds.{home}"
    return Schema(home, {"name": Field(), **parameters}, {}, finish=_check_kind)


_FLAG = _kind(
    "flag:Flag",
    numbers=_NUMBERS,
    words=fields.ByName(fields.Number()),
    takes_numbers=_BOOLEAN,
    blank=fields.OrNone(fields.Number()),
    missing=_VALUES,
    weight=fields.Number(above=0),
    has_words=_BOOLEAN,
)
_CATEGORY = _kind("category:Category", values=fields.NameList(), missing=_VALUES)
_ORDERED = _kind(
    "ordered:Ordered", **_QUANTITY, levels=fields.ByName(fields.Number()), has_numbers=_BOOLEAN
)
_KINDS = {
    "quantity": _kind("quantity:Quantity", **_QUANTITY),
    "ordered": _ORDERED,
    "place": _kind("place:Place", **_QUANTITY, axis=Field(), pair=Field()),
    "component": _kind("embedding:Component", **_QUANTITY, is_principal=_BOOLEAN),
    "embedding": _kind("embedding:Embedding", length=Count(1, MOST_COLUMNS)),
    "flag": _FLAG,
    "category": _CATEGORY,
    "dummies": _kind(
        "dummies:Dummies",
        columns=fields.NameList(),
        has_rest=_BOOLEAN,
        joined=Object({"flag": _FLAG, "ordered": _ORDERED, "category": _CATEGORY}),
    ),
}
_COLUMNS = Schema(
    "swarmclust.preparation.encoding:Columns",
    {"kinds": fields.ListOf(Object(_KINDS)), "decimal": fields.OneOf(".", ",", None)},
    _OUTPUT,
)


def _check_scaler(scaler: Any) -> None:
    width = scaler.n_features_in_
    n_added = len(scaler.spheres) if scaler.kind == "auto" else 0
    places = [j for group in (*scaler.spheres, *scaler.shared) for j in group]
    places += [flag[0] for flag in scaler.flags]
    require(
        all(len(pair) == 2 for pair in scaler.spheres)
        and all(len(flag) == 4 for flag in scaler.flags)
        and sorted(scaler.order_) == list(range(len(scaler.offset_)))
        and (abs(scaler.signs_) == 1).all()
        and max([*scaler.unscaled, *scaler.embedded, *places], default=0) < width
        and len(scaler.offset_) == width + n_added,
        "its columns do not match its features",
    )
    if scaler.kind == "auto":
        require(
            vars(scaler).keys() >= {"tame_", "tails_", "knees_", "weight_"}
            and len(scaler.tame_) == len(scaler.tails_) == 2,
            "its transforms are incomplete",
        )


_SCALER = Schema(
    "swarmclust.preparation.scaling:Scaler",
    {
        "kind": fields.OneOf("auto", "standard", "minmax", "robust", "none"),
        "unscaled": fields.ListOf(Count()),
        "embedded": fields.ListOf(Count()),
        "spheres": fields.ListOf(fields.ListOf(Count())),
        "flags": fields.ListOf(_NUMBERS),
        "shared": fields.ListOf(fields.ListOf(Count())),
        "centered": _BOOLEAN,
    },
    {
        **_OUTPUT,
        "n_features_in_": Count(1, of="values"),
        "offset_": ArrayOf("float64", "features", within=_FINITE),
        "spread_": ArrayOf("float64", "features", within=_POSITIVE),
        "signs_": ArrayOf("float64", "features"),
        "order_": ArrayOf("int64", "features"),
        "tame_": ArrayOf("float64", None, "values"),
        "tails_": ArrayOf("float64", None, "values", within=_FINITE),
        "knees_": ArrayOf("float64", "features", within=(0, np.inf)),
        "weight_": fields.Number(above=0),
    },
    finish=_check_scaler,
)


def _check_table(pipeline: Any) -> None:
    columns, scaler, _ = (step for _, step in pipeline.steps)
    require(
        len(set(columns.names)) == len(columns.names)
        and len(columns.get_feature_names_out()) == scaler.n_features_in_,
        "its columns do not match its features",
    )
    require(bool(len(pipeline.sample_)) != pipeline.by_centers, "sample_ does not suit its method")
    k = pipeline.estimator.n_clusters_
    baseline = pipeline.baseline_
    require(len(pipeline.names_ or range(k)) == k, "names_ does not match its clusters")
    if baseline is not None:
        require(
            len(baseline.titles) == len(baseline.sizes) - 1 == k
            and len(baseline.counts) == len(baseline.cuts) + 1
            and isinstance(baseline.weights, str | None)
            and (baseline.weights is None or np.shape(baseline.weighted_shares) == (k + 1,)),
            "baseline_ does not match its clusters",
        )


_BASELINE = Schema(
    "swarmclust.profiles.changes:Baseline",
    {
        "sizes": ArrayOf("int64", None, within=(0, LARGEST)),
        "titles": fields.NameList(),
        "fences": ArrayOf("float64", "clusters"),
        "n_sampled": Count(1),
        "cuts": ArrayOf("float64", None, "values", within=_FINITE),
        "counts": ArrayOf("int64", None, "values", within=(0, LARGEST)),
        "weights": Field(),
        "weighted_shares": fields.OrNone(ArrayOf("float64", None, within=_SHARES)),
    },
    {},
)

_TABLE = Schema(
    "swarmclust.preparation.pipeline:TablePipeline",
    {
        "steps": fields.Steps(
            columns=Object({"columns": _COLUMNS}),
            scale=Object({"scaler": _SCALER}),
            cluster=Object(_ESTIMATORS),
        ),
        "verbose": Field(),
    },
    {
        "sample_": ArrayOf("float64", None, "features", within=COORDINATES),
        "names_": fields.OrNone(fields.NameList()),
        "baseline_": fields.OrNone(Object({"baseline": _BASELINE})),
    },
    finish=_check_table,
)

MODEL = Object({**_ESTIMATORS, "table": _TABLE})
