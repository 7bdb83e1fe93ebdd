"""The inner product, for compiled code."""

from simstudy.data import Array
from simstudy.numerics.jit import jit_simd


@jit_simd
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
