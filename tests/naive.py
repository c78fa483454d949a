"""A slow, obvious twin of every kernel."""

import numpy as np


def distances(a, b, manhattan=False):
    gaps = np.abs(a[:, None, :] - b[None, :, :])
    return np.nansum(gaps, axis=2) if manhattan else np.sqrt(np.nansum(gaps**2, axis=2))


def dbscan(points, eps, min_samples, manhattan=False, weights=None):
    near = distances(points, points, manhattan) <= eps
    core = near @ (np.ones(len(points)) if weights is None else weights) >= min_samples
    labels = np.full(len(points), -1)
    for start in np.flatnonzero(core):
        if labels[start] >= 0:
            continue
        labels[start], waiting = labels.max() + 1, [start]
        while waiting:
            reached = np.flatnonzero(near[waiting.pop()] & (labels < 0))
            labels[reached] = labels[start]
            waiting += [row for row in reached if core[row]]
    return labels, core


def path_length(forest, node, row):
    if forest.column[node] < 0:
        return forest.length[node]
    value, left, right = row[forest.column[node]], node + 1, node + forest.right[node]
    if np.isnan(value):
        share = forest.left_share[node]
        return share * path_length(forest, left, row) + (1 - share) * path_length(forest, right, row)
    return path_length(forest, left if value <= forest.split[node] else right, row)
