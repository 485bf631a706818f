"""What is decided before a fit begins: its engine, the size of its summary and its deadlines."""

import math
from typing import NamedTuple

from swarmclust.backends.base import Backend
from swarmclust.common import clock
from swarmclust.engines import choose_engine
from swarmclust.engines.base import Engine
from swarmclust.engines.bytes import ByteEngine
from swarmclust.engines.tiled import TiledEngine
from swarmclust.search.settings import Settings
from swarmclust.search.summary import PILOT_ROWS

# The size of a summary.
_FEWEST_CLUSTERS = 32  # a summary has rows for this many, so that small clusters are in it
_MOST_ROWS = 2**13  # times k squared: few clusters have few rival optima for a sample to rank
_QUICK_VALUES = 2**18  # a sample this small is searched whatever the time left
# Up to this many times a sample's size, all rows are kept.
_KEPT_WHOLE = 2  # halving the rows would save less than drawing them costs
_KEPT_AS_BYTES = 4  # as bytes alone, so many take no more memory than the sample in floats

# Shares of the time that is left.
_EXACT_SHARE = 0.5  # at most this goes to passes over all rows, unless one pass needs more
_EXACT_SHARE_AFTER_MOVES = 0.15  # the same, after an engine whose moves gain more than those
_DESCENT_SHARE = 0.06  # for the last descent on the summary, which takes a few passes
_SPARE_SHARE = 0.02  # for the interpreter

_UNHURRIED = 2  # descents: with time for fewer, tiles are still behind bytes
_THREAD_POWER = 0.7  # of the threads, which is about what they gain
_UNCACHED = 1.35  # the real rows come from memory, and the timed ones from the cache
_SCREENED_CENTERS = 4  # a screened pass measures about this many centres in the time of one


class Deadlines(NamedTuple):
    """When the stages must end under `max_time`, as `clock.now` readings.

    Attributes:
        optimizer: It leaves time for a last descent on the summary.
        summary: It leaves time for passes over all rows.
        rows: It leaves time for writing the result.
        exact_pass: The seconds that a pass over all rows is expected to take.
        summary_seconds: The time for work on the summary, from when these were set.
    """

    optimizer: float = math.inf
    summary: float = math.inf
    rows: float = math.inf
    exact_pass: float = 0.0
    summary_seconds: float = math.inf


class Plan(NamedTuple):
    """The plan of one fit of `k` centres.

    Attributes:
        engine: The kind that searches the summary.
        summary_size: The most points in the summary.
        is_even: Whether the sample is an even one, for want of time to draw a coreset.
        leaves_rows: Whether the search reads the rows where they are, and needs no copy in floats.
    """

    backend: Backend
    k: int
    settings: Settings
    engine: type[Engine]
    summary_size: int
    is_even: bool
    leaves_rows: bool
    deadlines: Deadlines


class _TimeLimits(NamedTuple):
    """What `max_time` makes of a plan. The defaults are those of a fit without it."""

    engine: type[Engine]
    deadlines: Deadlines = Deadlines()
    most_points: float = math.inf
    is_even: bool = False


def share_time(settings: Settings, engine: type[Engine], exact_pass: float) -> Deadlines:
    """Share what is left of `max_time` around passes over all rows of `exact_pass` seconds."""
    closing_passes = settings.objective.closing_passes
    if settings.given_centers is not None:  # the rows are labelled again in their numbering
        closing_passes += 1
    rows = settings.began + (settings.max_time or math.inf) - closing_passes * exact_pass
    left = rows - clock.now()
    share = _EXACT_SHARE_AFTER_MOVES if engine.prefers_moves else _EXACT_SHARE
    most = settings.effort.exact_steps // 2 + 1
    exact = exact_pass * max(1, min(int(share * left / exact_pass), most))
    summary = rows - exact - _SPARE_SHARE * left
    optimizer = summary - _DESCENT_SHARE * (left - exact)
    return Deadlines(optimizer, summary, rows, exact_pass, left - exact)


def _afford(
    backend: Backend, k: int, settings: Settings, engine: type[Engine], unit: float
) -> tuple[Deadlines, float]:
    """Return the deadlines and the rows that there is time for, if a multiply-add takes `unit`."""
    n_threads, cost = backend.workers.n_threads, engine.point_cost
    row = unit * backend.pass_work(1, k // _SCREENED_CENTERS if engine.rounds_points else k)
    deadlines = share_time(settings, engine, row * backend.n_rows / n_threads)
    work = (
        cost.passes * backend.pass_work(1, k) + backend.pass_work(1, cost.centers) + cost.handling
    )
    seconds = settings.strategy.descents * work * unit
    if engine.prefers_moves:  # the threads share its one descent
        seconds /= n_threads**_THREAD_POWER
    return deadlines, max(deadlines.summary_seconds, 0.0) / seconds


def _balanced(affordable: float, k: int, engine: type[Engine]) -> float:
    """Return the points that get furthest, if there is time for one descent on `affordable`.

    A sample's error falls with its rows, and a search's with its descents, so both get a share.
    """
    even = k * engine.point_cost.rows_a_descent  # a sample that is worth just one descent
    return affordable if affordable <= even else math.sqrt(affordable * even)


def _wanted(backend: Backend, k: int, settings: Settings, engine: type[Engine]) -> float:
    """Return the points that the effort searches, if there is time and memory for them."""
    effort, d = settings.effort, backend.row_values
    # It takes this many sparse rows to give a centre a value for each column.
    per_cluster = engine.point_cost.density * effort.rows_per_cluster * backend.n_features / d
    cheap = min(effort.sample_values // d, _MOST_ROWS * k**2)
    return max(cheap, per_cluster * max(k, _FEWEST_CLUSTERS))


def _bytes_are_sooner(backend: Backend, k: int, settings: Settings, engine: type[Engine]) -> bool:
    """Whether bytes can take the place of `engine`, and would get further in a short time."""
    needs_tiles = not settings.strategy.chooses_engine or settings.size_limits
    if needs_tiles or not issubclass(engine, TiledEngine):
        return False
    shape = backend.n_rows, backend.n_features
    return ByteEngine.suits_haste(*shape, k, settings.objective, lambda some: backend.take(some)[0])


def _plan_time(backend: Backend, k: int, settings: Settings, engine: type[Engine]) -> _TimeLimits:
    """Time a pass, and fit the sample to `max_time`. If time is short, bytes replace `engine`."""
    unit = _UNCACHED * backend.time_row(settings.objective, k) / backend.pass_work(1, k)
    deadlines, affordable = _afford(backend, k, settings, engine, unit)
    wanted = min(backend.n_rows, _wanted(backend, k, settings, engine))
    if affordable < _UNHURRIED * wanted and _bytes_are_sooner(backend, k, settings, engine):
        engine = ByteEngine
        deadlines, affordable = _afford(backend, k, settings, engine, unit)
    quick = min(PILOT_ROWS, _QUICK_VALUES // backend.row_values)
    is_even = affordable < max(backend.n_rows * engine.point_cost.coreset_share, 2 * PILOT_ROWS)
    return _TimeLimits(engine, deadlines, max(_balanced(affordable, k, engine), quick), is_even)


def make_plan(backend: Backend, k: int, settings: Settings) -> Plan:
    """Check the rows, and plan a fit of `k` centres among them."""
    backend.limits()
    engine: type[Engine] = TiledEngine
    if settings.strategy.chooses_engine:
        engine = choose_engine(backend, settings.objective, k)
    engine, deadlines, timely, is_even = (
        _plan_time(backend, k, settings, engine)
        if settings.max_time is not None
        else _TimeLimits(engine)
    )
    cost = engine.point_cost
    in_memory = min(cost.most_pairs / k, cost.most_values / backend.row_values)
    size = min(_wanted(backend, k, settings, engine), in_memory, timely)
    size = int(max(size, cost.fewest_rows * k))
    leaves_rows = engine.rounds_points and backend.is_in_memory
    most_kept = (_KEPT_AS_BYTES if leaves_rows else _KEPT_WHOLE) * size
    if backend.n_rows <= min(most_kept, max(size, timely)):
        size, is_even = backend.n_rows, False
    return Plan(backend, k, settings, engine, size, is_even, leaves_rows, deadlines)
