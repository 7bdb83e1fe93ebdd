"""Small symmetric systems, for compiled code."""

from math import sqrt

from simstudy.data import Array
from simstudy.numerics.jit import jit_simd


@jit_simd
def cholesky_solve(matrix: Array, sides: Array) -> bool:
    """Overwrite each row of `sides` with its solution, and the lower triangle of `matrix` with its Cholesky factor.

    Returns whether the matrix was positive definite. If not, its negative pivots are flipped, so that a Newton step
    still climbs.
    """
    size = len(matrix)
    definite = True
    for j in range(size):
        for h in range(j + 1):
            left = matrix[j, h]
            for i in range(h):
                left -= matrix[j, i] * matrix[h, i]
            if h < j:
                matrix[j, h] = left / matrix[h, h]
            else:
                definite = definite and left > 0
                matrix[j, j] = sqrt(abs(left))
    for row in range(len(sides)):
        for j in range(size):
            for i in range(j):
                sides[row, j] -= matrix[j, i] * sides[row, i]
            sides[row, j] /= matrix[j, j]
        for j in range(size - 1, -1, -1):
            sides[row, j] /= matrix[j, j]
            for i in range(j):
                sides[row, i] -= matrix[j, i] * sides[row, j]
    return definite
