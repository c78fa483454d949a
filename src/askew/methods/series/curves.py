"""Smooth curves fitted by least squares that outliers cannot bend."""

import numpy as np

from askew.arrays import Floats

KNOT_SHARES = (0.02, 0.08, 0.2, 0.4, 0.6, 0.8, 0.92, 0.98)  # Closer at the ends, where responses turn sharply.
ROWS_PER_KNOT, ROWS_BEYOND = 25, 10  # Fewer rows for each bend, or past the outermost, would let a curve follow noise.
ROUNDS = 4  # Of reweighting. More hardly move the curve.
BISQUARE = 7.0  # Median errors at which a row loses all weight: Tukey's 4.7 standard deviations.
LEAST_ERROR = 0.25  # Of the mean error. Stands in for the median one where most rows fit exactly.
RIDGE = 1e-4  # In rows. Settles the weights of terms that repeat each other, and hardly shrinks any other.


def knots_of(values: Floats) -> Floats:
    """Where a curve over these values may bend: the ends, and some quantiles between."""
    ordered = np.sort(values)
    places = (np.array(KNOT_SHARES) * len(ordered)).astype(np.int64)
    places = places[(places >= ROWS_BEYOND) & (places < len(ordered) - ROWS_BEYOND)]
    if len(places) > (most := len(ordered) // ROWS_PER_KNOT):
        places = np.linspace(0, len(ordered), most + 2)[1:-1].astype(np.int64)
    return np.unique(ordered[[0, *places, -1]])


def ramps(values: Floats, knots: Floats) -> Floats:
    """(knots - 1, values): terms that each rise from 0 to 1 between two knots. The outermost carry straight on."""
    terms = (values - knots[:-1, None]) / np.diff(knots)[:, None]
    terms[1:], terms[:-1] = np.maximum(terms[1:], 0), np.minimum(terms[:-1], 1)
    return np.asarray(terms)


def robust_weights(terms: Floats, target: Floats, ridge: Floats | float = RIDGE, rounds: int = ROUNDS) -> Floats:
    """The weight of each of (terms, rows) in the target, by Tukey's bisquare. Give a term of ones for a constant."""
    sizes = np.abs(target - np.median(target))
    trust = np.maximum(sizes / (BISQUARE * _typical(sizes)), 1) ** -2.0
    for _ in range(rounds):
        weighted = terms * trust
        products = np.einsum("in,jn->ij", weighted, terms) + ridge * np.eye(len(terms))
        weights = np.linalg.solve(products, np.einsum("in,n->i", weighted, target))
        sizes = np.abs(target - combined(weights, terms))
        trust = (1 - np.minimum(sizes / (BISQUARE * _typical(sizes)), 1) ** 2) ** 2
    return np.asarray(weights)


def combined(weights: Floats, terms: Floats) -> Floats:
    """The weighted sum of (terms, rows). BLAS is avoided, as its rounding depends on the number of rows."""
    return np.asarray(np.einsum("i,in->n", weights, terms))


def _typical(sizes: Floats) -> float:
    return float(np.median(sizes)) or LEAST_ERROR * float(sizes.mean()) or 1.0
