"""The one place that learns from a table: which columns to use, and how to read and scale them."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from swarmclust.common.arrays import Array
from swarmclust.common.notices import notice
from swarmclust.common.words import listed
from swarmclust.preparation import reasons as why
from swarmclust.preparation.codes import Missing, code_notes
from swarmclust.preparation.columns import ChosenColumns, choose_columns
from swarmclust.preparation.dataset import Dataset, fitted_rows, gap_remarks, no_rows, wild_remarks
from swarmclust.preparation.encoding import Columns
from swarmclust.preparation.facts import Facts, source_facts
from swarmclust.preparation.filling import fill, fit_filler
from swarmclust.preparation.kinds import Ordered
from swarmclust.preparation.names import Names
from swarmclust.preparation.remarks import Remark, sentences
from swarmclust.preparation.request import Request
from swarmclust.preparation.sampling import sample_of
from swarmclust.preparation.scaling import Digest, Scaler
from swarmclust.preparation.weights import check_total, read_weights, with_weights
from swarmclust.tables.frames import frame_table
from swarmclust.tables.lazy import LazySource
from swarmclust.tables.options import ReadOptions
from swarmclust.tables.reading import hold_source
from swarmclust.tables.source import HeldSource, Piece, Source

_HELD_VALUES = 2**24  # up to this many stay in memory, rather than be read again for each pass
_SAMPLED_VALUES = 2**22  # 32 MB, from which the scale of a larger folder is learnt
_FEWEST_SAMPLED_ROWS = 1000
_MOST_SAMPLED_ROWS = 200_000


class _Reading(NamedTuple):
    """How a piece becomes values.

    Attributes:
        weights: The column of weights, if there is one.
        is_limited: Whether the sizes of the clusters are limited.
    """

    encoder: Columns
    scale: str
    weights: str | None
    is_limited: bool

    @property
    def names(self) -> list[str]:
        return [*self.encoder.names, self.weights] if self.weights else self.encoder.names

    def fitted_rows(self, values: Array) -> tuple[Array, Array]:
        return fitted_rows(self.scale, values, self.is_limited)


class _PieceValues(NamedTuple):
    """What one pass keeps of a piece.

    Attributes:
        values: All of its rows, or those that were drawn.
        numbers: Their numbers in the source.
        weights: Their weights, if they have any.
        n_fitted: How many of all its rows take part in the fit.
        n_complete: How many have no gap.
        digest: That of the rows which take part, if only some were drawn.
    """

    values: Array
    numbers: Array
    weights: Array | None
    n_fitted: int
    n_complete: int
    digest: Digest | None
    remarks: list[Remark]


def _at(weights: Array | None, rows: Array | slice) -> Array | None:
    return None if weights is None else weights[rows]


def _filler(rows: Array, weights: Array | None, growth: float = 1.0) -> Any:
    """Return what fills the gaps of these scaled rows, or of `growth` times as many."""
    donors = rows if weights is None else sample_of(rows, weights)
    return fit_filler(donors, np.isnan(donors).sum() * growth)


def _read_piece(piece: Piece, reading: _Reading, drawn: Array | None) -> _PieceValues:
    values, remarks = reading.encoder.encode(piece.table, piece.numbers)
    n_fitted = n_complete = len(values) - int(np.isnan(values).any(axis=1).sum())
    if n_complete < len(values):
        remarks += gap_remarks(reading.encoder, values, piece.table.rows)
        n_fitted = len(reading.fitted_rows(values)[1])
    weights = read_weights(piece, reading.weights) if reading.weights else None
    digest = None
    if drawn is not None and n_fitted:
        fitted, rows = reading.fitted_rows(values)
        digest = Digest.of(rows, _at(weights, fitted))
    kept = slice(None) if drawn is None else piece.within(drawn)
    numbers = piece.table.rows[kept]
    weights = _at(weights, kept)
    return _PieceValues(values[kept], numbers, weights, n_fitted, n_complete, digest, remarks)


def _prepared_piece(piece: Piece, reading: _Reading, scaler: Scaler, filler: Any) -> Array:
    values, _ = reading.encoder.encode(piece.table, piece.numbers)
    return fill(scaler.transform(reading.fitted_rows(values)[1]), filler)


def _piece_weights(piece: Piece, reading: _Reading, name: str) -> Array:
    values, _ = reading.encoder.encode(piece.table, piece.numbers)
    return read_weights(piece, name)[reading.fitted_rows(values)[0]]


def _lazy_array(tasks: list[Any], pieces: list[_PieceValues], *width: int) -> Any:
    """Return the Dask array of tasks that each give an entry for each fitted row of a piece."""
    import dask.array as da

    pairs = zip(tasks, (piece.n_fitted for piece in pieces), strict=True)
    return da.concatenate([da.from_delayed(task, (n, *width), float) for task, n in pairs if n])


def _joined(arrays: list[Any]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _drawn_rows(source: Source, encoder: Columns) -> Array | None:
    """Return the positions of the rows to learn the scale from, or None if all can be held."""
    if not isinstance(source, LazySource):
        return None
    width = len(encoder.get_feature_names_out())
    if source.n_rows * width <= _HELD_VALUES:
        return None
    size = np.clip(_SAMPLED_VALUES // width, _FEWEST_SAMPLED_ROWS, _MOST_SAMPLED_ROWS)
    return source.sample_positions(int(size))


def _column_notes(chosen: ChosenColumns, facts: dict[str, Facts]) -> list[str]:
    """Say what became of the columns whose numbers are spelled in an unusual way."""
    notes = ["Read commas as decimal marks."] if chosen.encoder.decimal == "," else []
    notes += code_notes(chosen.codes)
    ordered = {kind.name for kind in chosen.encoder.kinds if isinstance(kind, Ordered)}
    for name, about in facts.items():
        reason = chosen.left_out.get(name)
        if about.has_mixed_units and reason not in why.UNWANTED and name not in ordered:
            notes.append(
                f"Column {name!r} mixes the units {listed(about.mixed_units)}, so "
                f"{about.word_rows} cannot be read as numbers. Convert them to one unit."
            )
        if reason == why.MIXED_WITH_TEXT:
            notes.append(
                f"Column {name!r} has text in {about.word_rows}; `include` uses its numbers."
            )
    return notes


class Preparer(TransformerMixin, BaseEstimator):
    """Turns a data frame into the matrix that `swarmclust.segment` would cluster.

    The output has a row for each row and no gaps, so any estimator can follow it. To fill gaps, it
    keeps up to 2,000 of the prepared rows that it was fitted on.

    Parameters:
        scale: ``"auto"``, ``"standard"``, ``"minmax"``, ``"robust"`` or ``"none"``.
        columns: Use just these columns. Like the next three, it is a name or a list of names.
        include: Use these as well as the columns that are chosen.
        exclude: Leave these out.
        categorical: Use these as categories, even if they hold numbers.
        label: A column of known classes, which is left out.
        weights: A column that says how many rows each row counts as. It is left out.
        describe: Columns that `segment` only profiles. They are left out unless they are named.
        id: A column that names the rows, which is left out likewise.
        metric: How the next step compares rows, such as ``"cosine"``.
        missing: The numbers or words that stand for a gap, or ``"none"``. By default, codes such
            as 99 and -9999 are found under ``"auto"``.

    Attributes:
        columns_: Reads the chosen columns as numbers.
        scaler_: Scales them.
        left_out_: Why each other column is not used.
        treatments_: What is done to each column that is used.
    """

    def __init__(
        self,
        scale: str = "auto",
        *,
        columns: Names = None,
        include: Names = None,
        exclude: Names = None,
        categorical: Names = None,
        label: str | None = None,
        weights: str | None = None,
        describe: Names = None,
        id: str | None = None,
        metric: str | None = None,
        missing: Missing = None,
    ) -> None:
        self.scale = scale
        self.columns = columns
        self.include = include
        self.exclude = exclude
        self.categorical = categorical
        self.label = label
        self.weights = weights
        self.describe = describe
        self.id = id
        self.metric = metric
        self.missing = missing

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Choose the columns of a pandas or Polars frame or an array, and learn their scale.

        A row's `sample_weight` is how many rows it counts as. It stands in for `weights`.
        """
        table = frame_table(X, "X")
        request = Request.of(**self.get_params())
        n_columns = table.cells.width
        if sample_weight is not None:
            table = with_weights(table, sample_weight)
            request = request._replace(weights=table.cells.columns[-1])
        data = self._learn(HeldSource(Piece(table)), request)
        if sample_weight is not None:
            del self.left_out_[table.cells.columns[-1]]
        rows = self.scaler_.transform(fitted_rows(self.scaler_.kind, np.asarray(data.values))[1])
        self.filler_ = _filler(rows, data.weights)
        self.n_features_in_ = n_columns
        return self

    def fit_source(self, source: Source, is_limited: bool = False) -> Dataset:
        """Learn from rows of any number, in a few passes, and return them ready to cluster.

        Parameters:
            source: The rows.
            is_limited: Whether the sizes of the clusters are limited.
        """
        return self._learn(source, Request.of(**self.get_params()), is_limited)

    def _learn(self, source: Source, request: Request, is_limited: bool = False) -> Dataset:
        request = request.resolved(source)
        facts = source_facts(source)
        chosen = choose_columns(source, facts, request)
        encoder = chosen.encoder
        reading = _Reading(encoder, request.scale, request.weights, is_limited)

        if isinstance(source, LazySource):  # a piece may not show the mark that others did
            source = source.assuming(encoder.decimal)
        drawn = _drawn_rows(source, encoder)
        pieces = source.map(_read_piece, reading, drawn, names=reading.names)
        values = _joined([piece.values for piece in pieces])
        remarks = [remark for piece in pieces for remark in piece.remarks]

        fitted, rows = reading.fitted_rows(values)
        weights = _joined([piece.weights for piece in pieces])[fitted] if request.weights else None
        measured, measured_weights = rows, weights
        if is_limited:  # rows that are fitted only for the limits' sake do not change the scale
            is_measured, measured = fitted_rows(request.scale, rows)
            measured_weights = _at(weights, is_measured)
        if not len(measured):
            raise no_rows(source.name, request.scale, f"{sentences(remarks)[-1]} ")
        if measured_weights is not None and request.weights:
            check_total(measured_weights.sum(), request.weights)
        digests = [piece.digest for piece in pieces if piece.digest is not None]
        scaler = encoder.new_scaler(request.scale, request.metric)
        whole = Digest.stack(digests) if len(values) < source.n_rows else None
        scaler.fit(measured, sample_weight=measured_weights, whole=whole)
        encoder.remember_ranges(values)
        self.columns_ = encoder
        self.scaler_ = scaler
        self.left_out_ = chosen.left_out
        self.treatments_ = encoder.treatments(scaler)
        self.n_features_in_ = len(source.names)

        X = sample = scaler.transform(rows)
        if isinstance(source, LazySource) and drawn is not None:  # X is read again for each pass
            filler = _filler(sample, weights, source.n_rows / len(drawn))
            fill(sample, filler)
            tasks = source.tasks(_prepared_piece, reading, scaler, filler, names=encoder.names)
            X = _lazy_array(tasks, pieces, sample.shape[1])
            if request.weights:
                tasks = source.tasks(_piece_weights, reading, request.weights, names=reading.names)
                weights = _lazy_array(tasks, pieces)
        else:
            if np.isnan(sample).any():
                fill(sample, _filler(sample, weights))
            numbers = _joined([piece.numbers for piece in pieces])
            remarks += wild_remarks(encoder, scaler, values, numbers)
        return Dataset(
            source=source,
            encoder=encoder,
            scaler=scaler,
            X=X,
            weights=weights,
            sample=sample,
            values=values if drawn is None else None,
            n_complete=sum(piece.n_complete for piece in pieces),
            label=chosen.label,
            facts=facts,
            left_out=chosen.left_out,
            notes=[*source.notes, *_column_notes(chosen, facts), *sentences(remarks)],
        )

    def transform(self, X: Any) -> Array:
        """Return the prepared rows."""
        check_is_fitted(self)
        values = self.columns_.transform(frame_table(X, "X").cells)
        numbers = np.arange(len(values))
        notice(*sentences(wild_remarks(self.columns_, self.scaler_, values, numbers)))
        return fill(self.scaler_.transform(values), self.filler_)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the prepared columns."""
        check_is_fitted(self)
        return self.scaler_.get_feature_names_out(self.columns_.get_feature_names_out())


def load_dataset(
    data: Any, *, options: ReadOptions | None = None, scale: str = "standard", **choices: Any
) -> Dataset:
    """Read a frame, a file or a folder into memory, and prepare it with a `Preparer`'s choices."""
    return Preparer(scale, **choices).fit_source(hold_source(data, options))
