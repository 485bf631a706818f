"""The one loop over a table's pieces, which labels, profiles and writes them."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from swarmclust.common.arrays import Array
from swarmclust.common.notices import notice
from swarmclust.files.atomic import whole_folder
from swarmclust.files.outputs import check_replaceable_folder
from swarmclust.preparation.dataset import gap_remarks, wild_remarks
from swarmclust.preparation.encoding import Columns
from swarmclust.preparation.pipeline import TablePipeline
from swarmclust.preparation.remarks import Remark, sentences
from swarmclust.preparation.weights import read_weights
from swarmclust.profiles.outliers import detail_columns
from swarmclust.profiles.rows import LabelledRows, ProfiledColumns
from swarmclust.profiles.statistics import Profile
from swarmclust.profiles.totals import Totals
from swarmclust.segmentation.job import STDOUT, Job
from swarmclust.tables.folders import Folder, FolderPiece
from swarmclust.tables.labelled import (
    check_fits,
    new_columns,
    write_delimited,
    write_labelled,
)
from swarmclust.tables.reading import hold_source, open_folder
from swarmclust.tables.source import Piece, Source
from swarmclust.tables.table import find_columns

Write = Callable[[Piece, pl.DataFrame], None]  # writes a piece with its new columns


class Assigned(NamedTuple):
    """Rows as the model's first step reads them, with their labels and any memberships."""

    values: Array
    labels: Array
    memberships: Array | None

    def of_piece(self, piece: Piece) -> "Assigned":
        """Return a piece's rows, if these are all the rows of its source."""
        span = piece.span
        memberships = None if self.memberships is None else self.memberships[span]
        return Assigned(self.values[span], self.labels[span], memberships)


class Labelling(NamedTuple):
    """What is done with each piece.

    Attributes:
        model: Labels the rows.
        assigned: All rows, if the fit held them. Their labels then obey any limits on size.
        profiled: The columns that are summed for the profile.
        kept: The positions of the rows that are kept for medians and plots, or None for all.
        write: Writes a piece with its new columns.
        fences: If given, those columns include each row's distance and whether it is an outlier.
    """

    model: TablePipeline
    assigned: Assigned | None = None
    profiled: ProfiledColumns = ProfiledColumns({})
    kept: Array | None = None
    write: Write | None = None
    fences: Array | None = None

    def assign(self, piece: Piece) -> tuple[Assigned, list[Remark]]:
        """Return a piece's labelled rows, and remarks on any that had not yet been read."""
        if self.assigned is not None:
            return self.assigned.of_piece(piece), []
        encoder, numbers = self.model.encoder, piece.table.rows
        values, remarks = encoder.encode(piece.table, piece.numbers)
        remarks += gap_remarks(encoder, values, numbers)
        remarks += wild_remarks(encoder, self.model.scaler, values, numbers)
        return Assigned(values, *self.model.assign(values)), remarks


def _label_piece(piece: Piece, task: Labelling) -> tuple[Totals, LabelledRows, list[Remark]]:
    """Label and write a piece. Return its sums, its kept rows, and remarks on its cells."""
    model, columns, table = task.model, task.profiled, piece.table
    (values, labels, memberships), remarks = task.assign(piece)
    if task.write is not None:
        details = [] if task.fences is None else detail_columns(model, values, labels, task.fences)
        added = new_columns(table.cells.columns, values, labels, memberships, details, model.names_)
        if added.columns[0] != "cluster" and piece.start == 0:
            notice(f"The input has such a column already, so the new one is {added.columns[0]}.")
        task.write(piece, added)
    described = None
    if columns.described_numbers:
        encoder = Columns(list(columns.described_numbers.values()))
        described, unread = encoder.encode(table, piece.numbers)
        # Remarks are ordered by place, and these columns follow the clustered ones.
        remarks += [each._replace(place=values.shape[1] + each.place) for each in unread]
    rows = LabelledRows(
        values,
        labels,
        {name: table.cells[name] for name in columns.texts},
        table.rows,
        model.has_wild_cell(values),
        None if columns.weights is None else read_weights(piece, columns.weights),
        described,
    )
    valued = rows.valued()
    kept = valued if task.kept is None else rows.take(piece.within(task.kept)).valued()
    wild_cells = model.scaler.wild(valued.values)
    return Totals.of(valued, columns, model.estimator.n_clusters_, wild_cells), kept, remarks


def label_rows(source: Source, task: Labelling) -> tuple[Profile, list[str]]:
    """Do a task for every piece. Return the profile of all rows, and the notices on their cells."""
    totals, rows, remarks = zip(*source.map(_label_piece, task), strict=True)
    profile = Profile(task.profiled, reduce(Totals.merge, totals), LabelledRows.concatenate(rows))
    return profile, sentences(remark for of_piece in remarks for remark in of_piece)


def _piece_labels(piece: Piece, model: TablePipeline) -> Array:
    return model.label(model.encoder.encode(piece.table, piece.numbers)[0])


def all_labels(source: Source, model: TablePipeline) -> Array:
    """Return the label of every row, in one more pass."""
    with source.working():
        return np.concatenate(source.map(_piece_labels, model, names=model.encoder.names))


def _check_output_folder(out: Path, folder: Folder) -> None:
    """Refuse a folder that holds anything but an earlier output for these files."""
    check_replaceable_folder(out, {part.name for part in folder.parts})


def open_source(job: Job, estimator: Any) -> tuple[Source, Folder | None]:
    """Return a job's rows, and the input folder if the output is to mirror it.

    An output that cannot take these rows is refused here, before the long work.
    """
    if job.kind != "folder":
        source = hold_source(job.data, job.reading)
        if job.out is not None:
            check_fits(job.out, source)
        return source, None
    folder = Folder(job.data, job.reading.decimal)
    if job.out is not None:
        _check_output_folder(job.out, folder)
    return open_folder(folder, job.scheduler, getattr(estimator, "n_threads", None)), folder


def _write_under(draft: Path, piece: Piece, added: pl.DataFrame) -> None:
    cast(FolderPiece, piece).write_under(draft, added)


@contextmanager
def writing(
    out: Path | None,
    folder: Folder | None,
    model: TablePipeline,
    profiles: Sequence[Sequence[Any]] = (),
) -> Iterator[Write | None]:
    """Yield what writes each piece to `out`: a file, or the mirror of the input `folder`.

    Any rows of `profiles` become the second sheet of a workbook.
    """

    def write_file(piece: Piece, added: pl.DataFrame) -> None:
        table = piece.table
        clustered = set(find_columns(model.encoder.numbers, table.cells.columns, table.source))
        write_labelled(cast(Path, out), piece, added, clustered, profiles)

    if out is None:
        yield None
    elif out == STDOUT:
        yield partial(write_delimited, sys.stdout.buffer, separator=",")
    elif folder is None:
        yield write_file
    else:
        with whole_folder(out) as draft:
            for parent in {part.name.parent for part in folder.parts}:
                (draft / parent).mkdir(parents=True, exist_ok=True)
            yield partial(_write_under, draft)
            for stale in set(draft.rglob(".*")):  # the drafts of workers that died
                stale.unlink()
            _check_output_folder(out, folder)  # a file may have been put there during a long job
