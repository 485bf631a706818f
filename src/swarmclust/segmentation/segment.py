"""The one way from data to its clusters, for Python and for the command line."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from swarmclust.common.notices import bare_name
from swarmclust.preparation.codes import Missing
from swarmclust.preparation.names import Names
from swarmclust.preparation.request import Request
from swarmclust.segmentation.fitting import (
    check_name_count,
    check_weighted,
    make_estimator,
    read_names,
)
from swarmclust.segmentation.job import PATHS, Job, shareable
from swarmclust.segmentation.result import Segmentation
from swarmclust.segmentation.tables import segment_table
from swarmclust.tables.options import ReadOptions


def run_fit(
    job: Job, request: Request, /, method: str, names: Names = None, **parameters: Any
) -> Segmentation:
    """Fit the named method with these parameters, and write the job's labelled output."""
    names = read_names(names)
    is_scaled = request.scale not in ("auto", "none")
    job.only_for("table or folder", **request._asdict() | {"scale": is_scaled, "names": names})
    estimator = make_estimator(method, **parameters)
    if request.weights is not None:
        check_weighted(method, estimator)
    if names and isinstance(parameters["n_clusters"], int):
        check_name_count(names, parameters["n_clusters"])
    request = request.with_metric(parameters.get("metric"))
    if job.kind == "picture":
        from swarmclust.segmentation.pictures import segment_picture  # so tables load no Pillow

        summary, find_labels = segment_picture(job, estimator)
    else:
        summary, find_labels = segment_table(job, request, estimator, names)
    from_pandas = hasattr(job.data, "iloc")
    return Segmentation(summary, find_labels, method, job.inputs, from_pandas)


def write_report_and_model(job: Job, result: Segmentation) -> None:
    """Write those of the two that the job asks for."""
    if job.report is not None:
        result.report(job.report)
    if job.model is not None:
        from swarmclust.saving import save

        # The rows can be worked out from their memberships, and `predict` needs none.
        result.pipeline.forget("membership_")
        save(result.pipeline, job.model)


def _call_text(job: Job, n_clusters: int | str, arguments: Mapping[str, Any]) -> str:
    """Return the call of `segment` that gives a result again, for a page that is shared."""
    words = [repr(bare_name(job.data)) if job.inputs else "data", repr(n_clusters)]
    words += [
        f"{key}={value!r}" for key, value in shareable(arguments).items() if value is not None
    ]
    return f"swarmclust.segment({', '.join(words)})"


def segment(
    data: Any,
    n_clusters: int | str = "auto",
    *,
    method: str = "swarm-kmeans",
    columns: Names = None,
    include: Names = None,
    exclude: Names = None,
    categorical: Names = None,
    missing: Missing = None,
    label: str | None = None,
    weights: str | None = None,
    describe: Names = None,
    id: str | None = None,
    names: Names = None,
    scale: str = "auto",
    random_state: Any = 0,
    **parameters: Any,
) -> Segmentation:
    """Choose columns, prepare them, cluster the rows and profile the clusters.

    Parameters:
        data: A pandas or Polars frame, a dictionary of columns, an array, or the path of a table,
            a folder or a picture. A pandas index is not used.
        n_clusters: A number, or ``"auto"`` to choose it.
        method: One of `swarmclust.methods()`.
        columns: Use just these columns. Like the next three, it is a name or a list of names.
        include: Use these as well as the columns that are chosen.
        exclude: Leave these out.
        categorical: Use these as categories, even if they hold numbers. One that is also in
            `describe` is only described.
        missing: The numbers or words that stand for a gap, or ``"none"``. By default, codes such
            as 99 and -9999 are found.
        label: A column of known classes, left out and compared with the clusters.
        weights: A column that says how many rows each row counts as, such as a survey's weight.
        describe: Columns to profile without clustering them, numbers included.
        id: A column that names the typical rows and the outliers.
        names: A name for each cluster, in the order of their numbers.
        scale: ``"auto"``, ``"standard"``, ``"minmax"``, ``"robust"`` or ``"none"``.
        random_state: The same seed gives the same clusters.
        parameters: The method's own, such as ``effort="fast"``; one that it does not take is an
            error. Also how to read a file (``sheet``, ``encoding``, ``separator``, ``quotes``,
            ``decimal``, ``header_row``, ``scheduler``) and what to write (``out``, ``details``,
            ``report``, ``model``, ``label_image``, ``membership_maps``), as the command's flags of
            these names do.
    """
    request = Request.of(
        columns=columns,
        include=include,
        exclude=exclude,
        categorical=categorical,
        missing=missing,
        label=label,
        weights=weights,
        describe=describe,
        id=id,
        scale=scale,
    )
    names = read_names(names)
    given = {key: value for key, value in parameters.items() if value is not None}
    reading = {field.name: given.pop(field.name, None) for field in fields(ReadOptions)}
    paths = {key: Path(given.pop(key)) for key in PATHS if key in given}
    scheduler = given.pop("scheduler", None)
    details = given.pop("details", False)
    job = Job(data, ReadOptions(**reading), scheduler, details=details, **paths)
    result = run_fit(
        job, request, method, names, n_clusters=n_clusters, random_state=random_state, **given
    )
    chosen = {key: value or None for key, value in (request._asdict() | {"names": names}).items()}
    arguments = {"method": method, **chosen, "random_state": random_state, **parameters}
    result.command = _call_text(job, n_clusters, arguments)
    write_report_and_model(job, result)
    return result
