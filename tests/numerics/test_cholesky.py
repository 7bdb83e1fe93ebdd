import numpy as np

from simstudy.numerics.cholesky import cholesky_solve


def test_the_solutions_are_lapacks_and_an_indefinite_matrix_is_reported():
    rng = np.random.default_rng(0)
    matrix, sides = np.cov(rng.normal(size=(7, 20))), rng.normal(size=(3, 7))
    expected = np.linalg.solve(matrix, sides.T).T
    assert cholesky_solve(np.tril(matrix), sides)
    np.testing.assert_allclose(sides, expected)
    assert not cholesky_solve(matrix - np.eye(7), sides)
