"""``swarmclust fit``."""

import json as json_module
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from swarmclust.cli.startup import import_sklearn_alone


def fit(
    data: str,
    /,
    *,
    n_clusters: Annotated[int, Parameter(name=["-k", "--n-clusters"])],
    effort: Literal["fast", "balanced", "thorough"] = "balanced",
    seed: int = 0,
    scale: Literal["standard", "minmax", "robust", "none"] = "standard",
    label: str | None = None,
    out: Path | None = None,
    json: Annotated[bool, Parameter(negative="")] = False,
) -> None:
    """Cluster the rows of a table.

    Args:
        data: A CSV file, or demo:NAME for a set that scikit-learn bundles.
        n_clusters: The number of clusters.
        effort: How long to search.
        seed: The same seed gives the same clusters.
        scale: How to put the columns on one scale.
        label: A column of known classes, left out and compared with the clusters.
        out: Write the input's rows and their cluster to this CSV file.
        json: Print the result as one JSON object.
    """
    import_sklearn_alone()
    import numpy as np
    import polars as pl
    from sklearn import preprocessing

    from swarmclust.estimators.kmeans import SwarmKMeans
    from swarmclust.io.atomic import whole_file
    from swarmclust.io.tables import read_table

    table = read_table(data).cells
    if label is not None and label not in table.columns:
        raise ValueError(f"{data} has no column {label!r}. It has {', '.join(table.columns)}.")
    if out is not None and out.exists() and out.samefile(data):
        raise ValueError(f"--out would overwrite {data}. Choose another name.")
    numbers = table.drop(label or "label", strict=False).cast(pl.Float64, strict=False)
    for column in numbers:
        if column.null_count():
            row = column.is_null().arg_true()[0] + 2
            raise ValueError(f"{data}, row {row}: column {column.name!r} needs a number here.")
    X = numbers.to_numpy()
    if scale != "none":
        X = getattr(preprocessing, {"standard": "scale"}.get(scale, f"{scale}_scale"))(X)
    model = SwarmKMeans(n_clusters, effort=effort, random_state=seed).fit(X)
    if out is not None:
        with whole_file(out) as draft:
            table.with_columns(cluster=model.labels_).write_csv(draft)
    result = {
        "method": "swarm-kmeans",
        "n_rows": len(X),
        "columns": numbers.columns,
        "scale": scale,
        "n_clusters": model.n_clusters_,
        "cost": model.cost_,
        "sizes": np.bincount(model.labels_).tolist(),
    }
    if label is not None:
        from sklearn.metrics import adjusted_rand_score

        result["ari"] = adjusted_rand_score(table[label].to_numpy(), model.labels_)
    lines = [json_module.dumps(result)] if json else [f"{k}: {v}" for k, v in result.items()]
    sys.stdout.write("\n".join(lines) + "\n")
