"""``swarmclust fit``."""

import json as json_module
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from swarmclust.cli.console import notice, printing_notices, show
from swarmclust.cli.flags import Output, Reading, Source, command_line, flag_of, with_flags
from swarmclust.common.notices import bare_name
from swarmclust.segmentation.job import STDOUT, Job
from swarmclust.tables.options import ReadOptions

ColumnNames = Annotated[
    tuple[str, ...], Parameter(group="Columns", negative="", show_default=False)
]


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """Parameters of the method. What is not given keeps the method's own value.

    Args:
        effort: How long to search. By default, balanced.
        objective: sse for k-means, distance for the sum of unsquared distances, or an index.
        metric: How rows are compared. Under scale auto, k-means learns mahalanobis by default.
            For density-peaks, haversine takes latitude and longitude.
        fuzziness: A fuzzy method's exponent m, above 1, or auto.
        max_time: Seconds for the fit, in place of the effort's stopping rule.
        max_evaluations: Passes over the data, in place of the effort's stopping rule.
        min_cluster_size: The fewest rows in a cluster, or below 1 their share of all rows.
        max_cluster_size: The most rows in a cluster, or below 1 their share of all rows.
        max_clusters: The most clusters that -k auto tries. By default, 64 to 256, by the rows.
        cutoff: A density method's cutoff distance in scaled units, or auto.
        kernel: How a density method weighs the rows within the cutoff.
        noise: With density-peaks, label the rows that are in no cluster -1.
        n_threads: By default, all usable cores.
    """

    effort: Literal["fast", "balanced", "thorough"] | None = None
    objective: (
        Literal["sse", "distance", "silhouette", "davies_bouldin", "calinski_harabasz"] | None
    ) = None
    metric: Literal["euclidean", "cosine", "mahalanobis", "haversine"] | None = None
    fuzziness: str | None = None
    max_time: float | None = None
    max_evaluations: int | None = None
    min_cluster_size: Annotated[float | None, Parameter(name="--min-size")] = None
    max_cluster_size: Annotated[float | None, Parameter(name="--max-size")] = None
    max_clusters: int | None = None
    cutoff: str | None = None
    kernel: Literal["gaussian", "count"] | None = None
    noise: Annotated[bool | None, Parameter(negative="")] = None
    n_threads: Annotated[int | None, Parameter(name="--threads")] = None


def _auto_or(kind: type, flag: str, text: str) -> Any:
    if text.lower() == "auto":
        return "auto"
    with suppress(ValueError):
        if kind(text) > 0:
            return kind(text)
    number = "whole number" if kind is int else "number"
    raise ValueError(f"{flag} takes a {number} above 0, or auto; got {text!r}.")


def _parameters(tuning: Tuning) -> dict[str, Any]:
    """Return the method's parameters that were given. Each field of `Tuning` is named as one."""
    given = {key: value for key, value in asdict(tuning).items() if value is not None}
    for key in given.keys() & {"fuzziness", "cutoff"}:
        given[key] = _auto_or(float, flag_of(key), given[key])
    for key in given.keys() & {"min_cluster_size", "max_cluster_size"}:
        given[key] = int(given[key]) if given[key].is_integer() else given[key]
    return given


@printing_notices()
def fit(
    data: Source,
    /,
    *,
    k: Annotated[str, Parameter(name=["-k", "--n-clusters"], group="Method")] = "auto",
    method: Annotated[str, Parameter(group="Method")] = "swarm-kmeans",
    seed: Annotated[int, Parameter(group="Method")] = 0,
    tuning: Annotated[Tuning | None, Parameter(name="*", group="Method")] = None,
    scheduler: Annotated[str | None, Parameter(group="Method")] = None,
    columns: ColumnNames = (),
    include: ColumnNames = (),
    exclude: ColumnNames = (),
    categorical: ColumnNames = (),
    missing: Annotated[str | None, Parameter(group="Columns", allow_leading_hyphen=True)] = None,
    label: Annotated[str | None, Parameter(group="Columns")] = None,
    weights: Annotated[str | None, Parameter(group="Columns")] = None,
    describe: ColumnNames = (),
    id: Annotated[str | None, Parameter(group="Columns")] = None,
    scale: Annotated[
        Literal["auto", "standard", "minmax", "robust", "none"], Parameter(group="Columns")
    ] = "auto",
    names: Annotated[
        tuple[str, ...], Parameter(group="Output", negative="", show_default=False)
    ] = (),
    out: Output = None,
    details: Annotated[bool, Parameter(negative="", group="Output")] = False,
    report: Output = None,
    model: Output = None,
    label_image: Output = None,
    membership_maps: Output = None,
    json: Annotated[bool, Parameter(negative="", group="Output")] = False,
    reading: Reading = None,
) -> None:
    """Cluster the rows of a table or the colours of a picture.

    Args:
        data: A CSV, TSV, XLSX, Parquet, Arrow or .npy file; a folder of one of the last three; a
            picture; - for standard input; or demo:iris, demo:wine, demo:digits or demo:china.
        k: The number of clusters, or auto to choose it.
        method: swarm-kmeans, swarm-fcm, density-peaks, or another that `swarmclust methods` lists.
        seed: The same seed gives the same clusters.
        tuning: Parameters of the method.
        scheduler: The address of a Dask scheduler whose workers can read the folder.
        columns: Use just these, as A,B. A text column is one-hot encoded.
        include: Use these as well as the columns that are chosen, as A,B.
        exclude: Leave these out, as A,B.
        categorical: Use these as categories, even if they hold numbers, as A,B.
        missing: The codes that stand for a gap, as 99,-1, or none. By default they are found.
        label: A column of known classes, left out and compared with the clusters.
        weights: A column that says how many rows each row counts as, such as a survey's weight.
        describe: Profile these without clustering them, numbers included, as A,B.
        id: A column that names the typical rows and the outliers.
        scale: How to put the columns on one scale. auto also straightens long tails, tames
            wild cells, fills gaps and uses categories. Colours are not scaled.
        names: Name the clusters in the order of their numbers, as A,B,C. Adds the column
            cluster_name. If a name has a comma, repeat the flag for each name.
        out: Write the input's rows and their cluster (CSV, TSV, XLSX, Parquet, a new folder for a
            folder, or - for standard output), or the recoloured picture.
        details: Add to --out each row's distance to its centre, and whether it is an outlier.
        report: Write a self-contained HTML page.
        model: Save the model, for `swarmclust predict`.
        label_image: Write a picture whose pixels are cluster numbers.
        membership_maps: Write a fuzzy method's map of each cluster, as NAME_0.png and so on.
        json: Print the result as one JSON object.
        reading: How to read a table.
    """
    paths = {"out": out, "label_image": label_image, "membership_maps": membership_maps}
    files: dict[str, Any] = {**paths, "details": details or None, "report": report, "model": model}
    job = Job(data, reading or ReadOptions(), scheduler, **files)
    if json and out == STDOUT:
        raise ValueError("--json and --out - both write to standard output. Choose one.")

    from swarmclust.preparation.request import Request
    from swarmclust.segmentation.segment import run_fit, write_report_and_model

    request = Request(
        columns, include, exclude, categorical, describe, label, weights, id, scale, missing=missing
    )
    parameters = {"n_clusters": _auto_or(int, "-k", k), "method": method, "random_state": seed}
    parameters |= _parameters(tuning or Tuning())
    # One --names is split at its commas. Repeated ones are each a whole name.
    result = run_fit(job, request, names=names[0] if len(names) == 1 else names, **parameters)
    flags = parameters | request._asdict() | asdict(job.reading) | {"names": names} | files
    flags["metric"] = parameters.get("metric")  # the request has this key too, and it is empty
    result.command = command_line(["fit", bare_name(data)], flags)
    summary = result.summary
    summary.notes = list(map(with_flags, summary.notes))
    summary.left_out = {name: with_flags(why) for name, why in summary.left_out.items()}
    write_report_and_model(job, result)
    written = [
        str(path) for path in (out, report, model, label_image) if path not in (None, STDOUT)
    ]
    if written:
        notice(f"Wrote {', '.join(written)}.")
    if json:
        notice(*summary.warnings)
        sys.stdout.write(json_module.dumps(summary.as_json(method)) + "\n")
    else:
        print_summary = notice if out == STDOUT else show
        print_summary(repr(result))
