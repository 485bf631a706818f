"""Vectors as Numba values. LLVM lowers them to AVX-512, AVX2 or NEON.

A *tile* vector holds one value for each of 32 rows, in the array's own type. A *part* holds as many
of them as let a loop keep several vectors in this processor's registers. A *strip* holds 8
neighbouring columns of one row, always as float64. All take ``+ - * /`` and comparisons, with a
plain number on either side standing for that number in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

TILE = 32
STRIP = 8

INT32 = ir.IntType(32)
_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.float64: ir.DoubleType(),
    types.boolean: ir.IntType(1),
}


class Lanes(types.Type):
    """The Numba type of `width` values of `dtype`."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"lanes({dtype}, {width})")


STRIP_LANES = Lanes(types.float64, STRIP)


def part_of(array: Any) -> Lanes:
    """Return the type of a part. Parts split the rows, so their width changes no result."""
    features = registry.cpu_target.target_context.codegen().magic_tuple()[2]
    return Lanes(array.dtype, TILE if "+avx512f" in features else 512 // array.dtype.bitwidth)


def vector_type(kind: Lanes) -> Any:
    """Return LLVM's type for `kind`."""
    return ir.VectorType(_ELEMENTS[kind.dtype], kind.width)


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, vector_type(kind))


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(picks))(picks))


def repeat(builder: Any, scalar: Any, width: int) -> Any:
    """Return a vector with `scalar` in every lane."""
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, INT32(0))
    return _shuffle(builder, single, [0] * width)


def as_lanes(context: Any, builder: Any, value: Any, given: Any, kind: Lanes) -> Any:
    """Return `value` as a vector of `kind`, repeating it if it is a number."""
    if isinstance(given, Lanes):
        return value
    return repeat(builder, context.cast(builder, value, given, kind.dtype), kind.width)


def call_llvm(builder: Any, name: str, result: Any, args: list[Any]) -> Any:
    """Call the LLVM intrinsic `name`."""
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def suffix(kind: Lanes) -> str:
    """Return how the names of LLVM's intrinsics spell `kind`."""
    return f"v{kind.width}f{kind.dtype.bitwidth}"


def _define(function: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Make the two-argument `function` work on lanes, and on lanes with a number."""

    @type_callable(function)
    def _type(_: Any) -> Any:
        def typer(a: Any, b: Any) -> Any:
            kind = _lanes_among(a, b)
            return Lanes(types.boolean, kind.width) if kind and compares else kind

        return typer

    @lower_builtin(function, Lanes, Lanes)
    @lower_builtin(function, Lanes, types.Number)
    @lower_builtin(function, types.Number, Lanes)
    def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = _lanes_among(*signature.args)
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(as_lanes(context, builder, *pair, kind) for pair in pairs))


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def lesser(a: Any, b: Any) -> Any:
    """The smaller value in each lane. Only kernels can call it."""
    raise NotImplementedError


def greater(a: Any, b: Any) -> Any:
    """The larger value in each lane. Only kernels can call it."""
    raise NotImplementedError


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _arithmetic(_code))
for _name, _code in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), _comparison(_code), compares=True)
_define(lesser, _extreme("<"))
_define(greater, _extreme(">"))


@intrinsic
def transposed(_: Any, strips: Any) -> Any:
    """Swap the rows and columns of a tuple of 8 strips, by three perfect shuffles."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        half, vectors = STRIP // 2, cgutils.unpack_tuple(builder, args[0])
        woven = [lane for i in range(STRIP) for lane in (i, STRIP + i)]
        picks = [ir.VectorType(INT32, STRIP)(part) for part in (woven[:STRIP], woven[STRIP:])]
        for _ in range(3):
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [builder.shuffle_vector(a, b, pick) for a, b in pairs for pick in picks]
        return context.make_tuple(builder, strips, vectors)

    return strips(strips), emit


def _filler(kind: Lanes, *given: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return as_lanes(context, builder, args[-1], signature.args[-1], kind)

    return kind(*given), emit


@intrinsic
def full(_: Any, like: Any, value: Any) -> Any:
    """A tile vector of `value`, in the type of the array `like`."""
    return _filler(Lanes(like.dtype, TILE), like, value)


@intrinsic
def full_part(_: Any, like: Any, value: Any) -> Any:
    """A part of `value`, in the type of the array `like`."""
    return _filler(part_of(like), like, value)


@intrinsic
def part_width(_: Any, like: Any) -> Any:
    """The number of lanes in a part of the array `like`."""
    width = part_of(like).width
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, width)


@intrinsic
def full_strip(_: Any, value: Any) -> Any:
    """A strip of `value`."""
    return _filler(STRIP_LANES, value)


@intrinsic
def where(_: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    """Choose lane by lane. One of the two choices may be a number."""
    kind = _lanes_among(then, otherwise)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args[1:], signature.args[1:], strict=True)
        return builder.select(args[0], *(as_lanes(context, builder, *p, kind) for p in pairs))

    return kind(mask, then, otherwise), emit


@intrinsic
def root(_: Any, value: Any) -> Any:
    """The square root of each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_llvm(builder, f"llvm.sqrt.{suffix(value)}", args[0].type, list(args))

    return value(value), emit


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A comparison's result as an integer, lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """The position of the lowest set bit of a result of `bits`, or 64 if none is set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@intrinsic
def count_lanes(_: Any, lanes: Any) -> Any:
    """The number of set bits in a result of `bits`."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


def _reduction(value: Lanes, combine: Callable[..., Any]) -> Any:
    """Fold halves together, so that every processor adds in the same order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        while (half := vector.type.count // 2) > 0:
            low, high = list(range(half)), list(range(half, 2 * half))
            vector = combine(
                builder, _shuffle(builder, vector, low), _shuffle(builder, vector, high)
            )
        return builder.extract_element(vector, INT32(0))

    return value.dtype(value), emit


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""
    return _reduction(value, _arithmetic("fadd"))


@intrinsic
def least(_: Any, value: Any) -> Any:
    """The smallest lane."""
    return _reduction(value, _extreme("<"))


@intrinsic
def most(_: Any, value: Any) -> Any:
    """The largest lane."""
    return _reduction(value, _extreme(">"))
