"""Linear algebra for kernels. numba's own needs SciPy, and is slow on matrices this small."""

from ros2_vistars.core.arrays import Doubles
from ros2_vistars.core.jit import inlined


@inlined
def solve_symmetric(m: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, float, float]:
    """Solve a symmetric 3x3 system, given as its upper triangle."""
    xx, xy, xz, yy, yz, zz = m
    cx, cy, cz = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    cyy, cyz, czz = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    scale = 1 / (xx * cx + xy * cy + xz * cz)
    return (
        (cx * b[0] + cy * b[1] + cz * b[2]) * scale,
        (cy * b[0] + cyy * b[1] + cyz * b[2]) * scale,
        (cz * b[0] + cyz * b[1] + czz * b[2]) * scale,
    )


@inlined
def invert_in_place(matrix: Doubles) -> None:
    """Invert a positive definite matrix in place, by Gauss-Jordan elimination."""
    size = len(matrix)
    for k in range(size):
        pivot, matrix[k, k] = 1 / matrix[k, k], 1.0
        for column in range(size):
            matrix[k, column] *= pivot
        for row in range(size):
            if row != k:
                factor, matrix[row, k] = matrix[row, k], 0.0
                for column in range(size):
                    matrix[row, column] -= factor * matrix[k, column]
