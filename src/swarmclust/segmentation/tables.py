"""Fitting, labelling and profiling a table, be it a frame, a file or a folder."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from swarmclust.common.notices import notice
from swarmclust.estimators.sizes import has_size_limits
from swarmclust.files.outputs import kind_by_name
from swarmclust.preparation.dataset import Dataset
from swarmclust.preparation.pipeline import TablePipeline
from swarmclust.preparation.preparer import Preparer
from swarmclust.preparation.request import Request
from swarmclust.profiles.described import choose_described
from swarmclust.profiles.export import profile_sheet
from swarmclust.profiles.findings import FitSummary
from swarmclust.profiles.rows import ProfiledColumns
from swarmclust.segmentation.advice import advice
from swarmclust.segmentation.fitting import check_name_count, fit_rows
from swarmclust.segmentation.job import Job
from swarmclust.segmentation.labelling import (
    Assigned,
    Labelling,
    all_labels,
    label_rows,
    open_source,
    writing,
)
from swarmclust.segmentation.result import Fitted

_PROFILED_ROWS = 200_000  # medians from so many are within 0.3 percentiles of the exact ones
_PROFILED_VALUES = 2**23  # 64 MB, so fewer rows of a wide table


def _fit(data: Dataset, estimator: Any, names: Sequence[str]) -> TablePipeline:
    weights = {} if data.weights is None else {"sample_weight": data.weights}
    fit_rows(estimator, data.X, data.scaler, **weights)
    model = TablePipeline.of(data.encoder, data.scaler, estimator, data.sample)
    if names:
        check_name_count(names, estimator.n_clusters_)
        model.names_ = list(names)
    return model


def _labelling(data: Dataset, model: TablePipeline, profiled: ProfiledColumns) -> Labelling:
    """Return the task that labels and profiles the rows of a fit."""
    if data.values is not None:
        assigned = Assigned(data.values, *model.assign(data.values, fitted=True))
        return Labelling(model, assigned, profiled)
    model.forget("labels_", "membership_")  # they are lazy, and need not travel to the workers
    n_kept = min(_PROFILED_ROWS, _PROFILED_VALUES // model.scaler.n_features_in_)
    return Labelling(model, profiled=profiled, kept=data.source.sample_positions(n_kept))


def segment_table(job: Job, request: Request, estimator: Any, names: Sequence[str]) -> Fitted:
    """Cluster a table, give the clusters any `names`, and write its labelled rows."""
    source, folder = open_source(job, estimator)
    with source.working():
        request = request.resolved(source)
        data = Preparer(**request._asdict()).fit_source(source, has_size_limits(estimator))
        source = data.source  # it now knows the decimal mark
        described = choose_described(data, request)
        notes = data.notes + advice(data) + described.notes
        notice(*notes)
        model = _fit(data, estimator, names)
        task = _labelling(data, model, ProfiledColumns.of(data, request, described))

        # The fences of outliers, and a workbook's sheet of profiles, need a first pass.
        is_workbook = job.out is not None and kind_by_name(job.out) == "workbook"
        writes_later = job.details or is_workbook
        with writing(None if writes_later else job.out, folder, model) as write:
            profile, cell_notes = label_rows(source, task._replace(write=write))
        new_notes = [note for note in cell_notes if note not in notes]
        notice(*new_notes)
        summary = FitSummary(
            source.name,
            model,
            profile,
            source.n_rows,
            data.n_complete,
            data.left_out,
            notes + new_notes,
            request.label,
        )
        if writes_later:
            sheet = profile_sheet(summary) if is_workbook else ()
            fences = summary.fences if job.details else None
            no_rows = source.sample_positions(0)  # this pass only writes
            with writing(job.out, folder, model, sheet) as write:
                label_rows(
                    source,
                    Labelling(model, task.assigned, kept=no_rows, write=write, fences=fences),
                )
    if task.assigned is None:
        return summary, partial(all_labels, source, model)
    return summary, partial(np.asarray, task.assigned.labels)
