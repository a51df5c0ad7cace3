import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st

from indexer.model.basis import Basis


@st.composite
def problems(draw):
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    factors, features = draw(st.integers(1, 40)), draw(st.integers(1, 90))
    parts = random.random((factors, features)) * (random.random((factors, features)) < draw(st.floats(0.2, 1)))
    if draw(st.booleans()):
        parts[-1] = parts[0] * draw(st.sampled_from([0, 1]))  # an empty or a repeated part
    return Basis(parts), random.random((draw(st.integers(1, 9)), features)) ** 3


@given(problems())
def test_the_encoding_fits_as_well_as_scipys(problem):
    basis, rows = problem
    for row, encoding in zip(rows, basis.encode(rows), strict=True):
        _, least = scipy.optimize.nnls(basis.parts.T, row, maxiter=10_000)
        assert (encoding >= 0).all()
        assert np.linalg.norm(encoding @ basis.parts - row) == pytest.approx(least, abs=2e-3)


@given(problems())
def test_an_encoding_does_not_depend_on_its_batch(problem):
    basis, rows = problem
    assert np.array_equal(basis.encode(rows), np.vstack([basis.encode(row[None]) for row in rows]))
