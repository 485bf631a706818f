"""``swarmclust predict``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from swarmclust.cli.console import notice, printing_notices, show
from swarmclust.cli.flags import Output, Reading, Source, command_line, with_flags
from swarmclust.common.notices import bare_name
from swarmclust.segmentation.job import STDOUT, Job
from swarmclust.tables.options import ReadOptions


@printing_notices()
def predict(
    model: Path,
    data: Source,
    /,
    *,
    out: Output = None,
    details: Annotated[bool, Parameter(negative="", group="Output")] = False,
    report: Output = None,
    label_image: Output = None,
    membership_maps: Output = None,
    scheduler: str | None = None,
    reading: Reading = None,
) -> None:
    """Label new rows or pixels with a saved model, and say how they differ from the fit.

    Args:
        model: A file from `swarmclust fit --model` or `swarmclust.save`.
        data: A table or a folder with the model's columns, in any order; or a picture.
        out: Write the input's rows and their cluster, or the recoloured picture. By default, a
            table goes to standard output as CSV, unless there is a --report.
        details: Add to the output each row's distance to its centre, and whether it is an outlier.
        report: Write an HTML page that compares the new rows with those of the fit.
        label_image: Write a picture whose pixels are cluster numbers.
        membership_maps: Write a fuzzy model's map of each cluster.
        scheduler: The address of a Dask scheduler whose workers can read the folder.
        reading: How to read a table.
    """
    paths: dict[str, Any] = {
        "out": out,
        "label_image": label_image,
        "membership_maps": membership_maps,
        "report": report,
    }
    job = Job(data, reading or ReadOptions(), scheduler, saved_model=model, **paths)
    # The default output depends on the job's kind, and `details` on there being an output.
    job.only_for("table or folder", details=details, report=report)
    if out is None and (details or not any(paths.values())):
        if job.kind != "table":
            raise ValueError(f"Pass --out to say where the labelled {job.kind} goes.")
        job.out = STDOUT
    job.details = details

    from swarmclust.report.changes import changes_text, write_changes
    from swarmclust.saving import load
    from swarmclust.segmentation.prediction import as_pipeline, predict_table

    pipeline = as_pipeline(load(model))
    if job.kind == "picture":
        from swarmclust.segmentation.pictures import predict_picture

        total, labelled = predict_picture(job, pipeline)
        notice(f"Labelled {labelled:,} of {total:,} pixels.")
        return
    changes = predict_table(job, pipeline)
    notice(f"Labelled {changes.profile.totals.sizes[:-1].sum():,} of {changes.n_rows:,} rows.")
    if report is not None:
        flags = asdict(job.reading) | paths | {"details": details or None}
        changes.notes = list(map(with_flags, changes.notes))
        write_changes(
            report, changes, command_line(["predict", bare_name(model), bare_name(data)], flags)
        )
        notice(f"Wrote {report}.")
    print_summary = notice if job.out == STDOUT else show
    print_summary(changes_text(changes))
