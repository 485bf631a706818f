"""Fitting and labelling a picture."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from swarmclust.backends.workers import Workers
from swarmclust.common.arrays import Array
from swarmclust.common.notices import LOGGER, notice
from swarmclust.common.words import counted, listed
from swarmclust.pictures.formats import check_sides, read_raster
from swarmclust.pictures.indexed import IndexedPicture
from swarmclust.preparation.pipeline import TablePipeline
from swarmclust.profiles.findings import FitSummary
from swarmclust.profiles.rows import LabelledRows, ProfiledColumns
from swarmclust.profiles.statistics import Profile
from swarmclust.profiles.totals import Totals
from swarmclust.segmentation.fitting import fit_rows
from swarmclust.segmentation.job import Job
from swarmclust.segmentation.result import Fitted

_SAMPLED_PIXELS = 20_000  # for medians and plots, and for a method that takes no counts
_WORK_PER_PIXEL = 100  # to compress it, in multiply-adds


def _read(job: Job, estimator: Any) -> IndexedPicture:
    if job.membership_maps and not hasattr(estimator, "predict_proba"):
        raise ValueError("`membership_maps` needs a fuzzy method. Fit with `method='swarm-fcm'`.")
    raster = read_raster(job.data)
    if job.out is not None:
        check_sides(job.out, *raster.pixels.shape[:2])
    if raster.pages > 1:
        notice(f"{job.data} has {raster.pages} pages. Only the first is clustered.")
    notice(*raster.notes)
    return IndexedPicture.of(job.data, raster)


def _profile(
    picture: IndexedPicture, model: TablePipeline, labels: Array, drawn: Array | None = None
) -> Profile:
    """Return the totals of all pixels, with the colours at `drawn` as a sample of them."""
    columns = ProfiledColumns({name: j for j, name in enumerate(picture.channels)}, are_colors=True)
    numbers = np.arange(len(labels))
    wild = np.zeros(len(labels), bool)
    rows = LabelledRows(picture.colors.astype(np.float64), labels, {}, numbers, wild)
    totals = Totals.of(replace(rows, weights=picture.counts), columns, model.estimator.n_clusters_)
    totals.sizes = totals.weights.astype(np.int64)  # pixels, and not colours
    return Profile(columns, totals, rows if drawn is None else rows.take(drawn))


def _palette(picture: IndexedPicture, model: TablePipeline, labels: Array) -> Array:
    """Return each cluster's colour, and then black for noise.

    It is the centre, or the mean where a centre is only a peak or a direction.
    """
    if model.by_centers and not model.by_angle:
        colors = model.scaler.inverse_transform(model.estimator.cluster_centers_)
    else:
        colors = _profile(picture, model, labels).means[:-1]
    return np.pad(np.nan_to_num(colors), [(0, 1), (0, 0)])


def _write(
    job: Job, picture: IndexedPicture, model: TablePipeline, labels: Array, fitted: bool
) -> None:
    """Write the wanted pictures. If `fitted`, the model was fitted on this picture's colours."""
    k, maps = model.estimator.n_clusters_, []
    if (base := job.membership_maps) is not None:
        maps = [base.with_stem(f"{base.stem}_{j}") for j in range(k)]
    for path in maps:
        job.outputs.add_file(path, "picture", "membership_maps")
    if job.out is not None:
        picture.write_recolored(job.out, _palette(picture, model, labels), labels)
    if job.label_image is not None:
        picture.write_labels(job.label_image, labels, k)
    if maps:
        shares = model.memberships(picture.colors, fitted)
        with Workers(getattr(model.estimator, "n_threads", None)) as workers:
            workers.map(
                lambda j: picture.write_memberships(maps[j], shares[:, j], quiet=j > 0),
                range(k),
                work=_WORK_PER_PIXEL * picture.index.size,
            )
        LOGGER.info(f"Wrote {maps[0]} to {maps[-1]}.")


def segment_picture(job: Job, estimator: Any) -> Fitted:
    """Cluster a picture's colours, and write the wanted pictures."""
    picture = _read(job, estimator)
    colors, counts = picture.colors.astype(np.float64), picture.counts
    visible = int(counts.sum())
    # Evenly spaced pixels, so that each colour is drawn in proportion to its count.
    spaced = np.linspace(0, visible - 1, min(visible, _SAMPLED_PIXELS)).round()
    drawn = np.searchsorted(counts.cumsum(), spaced, side="right")
    k: Any = getattr(estimator, "n_clusters", "auto")
    if isinstance(k, int | np.integer) and k > len(colors):
        found = counted(len(colors), "colour")
        notice(f"`n_clusters={k}` is more than the {found}, so it is lowered.")
        estimator.set_params(n_clusters=len(colors))
    if weighted := has_fit_parameter(estimator, "sample_weight"):
        fit_rows(estimator, colors, sample_weight=counts)
        labels = estimator.labels_
    else:
        notice(f"This method takes no counts, so it is fitted on {len(drawn):,} of the pixels.")
        fit_rows(estimator, colors[drawn])
        labels = estimator.predict(colors)
    model = TablePipeline.unscaled(picture.channels, estimator, colors[drawn])
    _write(job, picture, model, labels, fitted=weighted)
    palette = _palette(picture, model, labels)
    summary = FitSummary(
        job.data,
        model,
        _profile(picture, model, labels, drawn),
        picture.index.size,
        visible,
        colors=picture.hex_codes(palette),
        preview=partial(picture.preview, palette, labels),
    )
    by_index = np.append(labels, -1)  # a transparent pixel's index is one past the last colour
    return summary, partial(np.take, by_index, picture.index)


def predict_picture(job: Job, model: TablePipeline) -> tuple[int, int]:
    """Write the wanted pictures. Return how many pixels there are, and how many are visible."""
    picture = _read(job, model.estimator)
    names, width = list(model.encoder.names), model.estimator.n_features_in_
    if (names and names != picture.channels) or width != len(picture.channels):
        raise ValueError(
            f"The model takes {listed(names) or f'{width} columns'}, but {job.data} has "
            f"{listed(picture.channels)}. Fit a model on a picture of this kind."
        )
    _write(job, picture, model, model.label(picture.colors), fitted=False)
    return picture.index.size, int(picture.counts.sum())
