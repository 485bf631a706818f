"""Powers of vectors. Calling libm lane by lane would make a fuzzy pass twenty times slower."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from swarmclust.kernels.lanes import as_lanes, vector_type

# Terms of the series for the logarithm and the exponential that reach each type's precision.
_TERMS = {32: (4, 7), 64: (10, 13)}


class _Emitter:
    """Arithmetic on one vector type, and on its bits."""

    def __init__(self, builder: Any, kind: Any) -> None:
        self.builder, self.floats = builder, vector_type(kind)
        self.ints = ir.VectorType(ir.IntType(kind.dtype.bitwidth), kind.width)
        self.info = np.finfo(kind.dtype.name)
        self.log_terms, self.exp_terms = _TERMS[kind.dtype.bitwidth]

    def number(self, value: float) -> Any:
        return self.floats([value] * self.floats.count)

    def whole(self, value: int) -> Any:
        return self.ints([value] * self.ints.count)

    def series(self, x: Any, coefficients: list[float]) -> Any:
        result, flags = self.number(coefficients[-1]), ("contract",)
        for coefficient in coefficients[-2::-1]:
            product = self.builder.fmul(result, x, flags=flags)
            result = self.builder.fadd(product, self.number(coefficient), flags=flags)
        return result

    def log2(self, x: Any) -> Any:
        """Split off the exponent, leaving f near 1; then log f = 2 atanh((f - 1) / (f + 1))."""
        b, shift = self.builder, self.whole(self.info.nmant)
        pivot = int(np.array(0.5**0.5, self.info.dtype).view(f"i{self.info.bits // 8}"))
        pattern = b.bitcast(x, self.ints)
        exponent = b.ashr(b.sub(pattern, self.whole(pivot)), shift)
        f = b.bitcast(b.sub(pattern, b.shl(exponent, shift)), self.floats)
        s = b.fdiv(b.fsub(f, self.number(1.0)), b.fadd(f, self.number(1.0)))
        terms = [2 / math.log(2) / (2 * i + 1) for i in range(self.log_terms)]
        return b.fadd(b.sitofp(exponent, self.floats), b.fmul(s, self.series(b.fmul(s, s), terms)))

    def exp2(self, y: Any) -> Any:
        """Round y <= 0 by adding a large constant, and put that part straight into the exponent."""
        b, rounder = self.builder, self.number(1.5 * 2.0**self.info.nmant)
        rounded = b.fadd(y, rounder)
        terms = [math.log(2) ** i / math.factorial(i) for i in range(self.exp_terms)]
        fraction = self.series(b.fsub(y, b.fsub(rounded, rounder)), terms)
        exponent = b.shl(b.bitcast(rounded, self.ints), self.whole(self.info.nmant))
        result = b.bitcast(b.add(b.bitcast(fraction, self.ints), exponent), self.floats)
        # Products of two results must not be subnormal, which processors handle very slowly.
        large = b.fcmp_ordered(">", y, self.number(self.info.minexp // 2))
        return b.select(large, result, self.number(0.0))


@intrinsic
def power(_: Any, base: Any, exponent: Any) -> Any:
    """``base ** exponent`` where that is at most 1. Below 1e-19 (float64: 1e-154) it gives zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emitter = _Emitter(builder, base)
        factor = as_lanes(context, builder, args[1], exponent, base)
        result = emitter.exp2(builder.fmul(emitter.log2(args[0]), factor))
        zero = emitter.number(0.0)
        return builder.select(builder.fcmp_ordered(">", args[0], zero), result, zero)

    return base(base, exponent), emit
