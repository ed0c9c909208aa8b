"""The algorithms in plain float64 NumPy, one sample at a time. The kernels must match them."""

import math

import numpy as np


def cut_patches(images, patch, stride):
    """(n, C, H, W) to (n, fields, inputs), with fields row by row."""
    _, _, height, width = images.shape
    return np.stack(
        [
            images[:, :, top : top + patch[0], left : left + patch[1]].reshape(len(images), -1)
            for top in range(0, height - patch[0] + 1, stride[0])
            for left in range(0, width - patch[1] + 1, stride[1])
        ],
        axis=1,
    ).astype(float)


def match(weights, x, metric):
    """Each unit's score for one patch; larger is better."""
    if metric == "euclidean":
        return -np.linalg.norm(weights - x, axis=1)
    lengths = np.linalg.norm(weights, axis=1) * np.linalg.norm(x)
    return np.divide(weights @ x, lengths, out=np.full(len(weights), -np.inf), where=lengths > 0)


def clock(count, learning_rate, time_constant, critical_rate, expansion):
    """The time at which each sample is learnt."""
    period = math.floor(time_constant * math.log(learning_rate / critical_rate))
    times, time = [], 0
    for sample in range(1, count + 1):
        times.append(time)
        if expansion > 1 and sample % period == 0:
            time = math.floor(time / expansion)
        time += 1
    return np.array(times)


def train(weights, patches, map_shape, metric, learning_rates, radii, forced=None):
    """Return the final weights, the winners, and how far each winner was from the best score.

    One map in `weights` is shared by all fields. With `forced` winners, a near tie that float32
    decides the other way cannot make the two runs diverge.
    """
    weights = np.array(weights, float)
    grid = np.array(list(np.ndindex(*map_shape)))
    winners, score_gaps = np.zeros(patches.shape[:2], int), np.zeros(patches.shape[:2])
    for sample, field in np.ndindex(winners.shape):
        x, units = patches[sample, field], weights[field % len(weights)]
        scores = match(units, x, metric)
        winner = scores.argmax() if forced is None else forced[sample, field]
        if scores[winner] < scores.max():
            score_gaps[sample, field] = scores.max() - scores[winner]
        distances = ((grid - grid[winner]) ** 2).sum(axis=1)
        unit_rates = learning_rates[sample] * np.exp(-distances / (2 * radii[sample] ** 2))
        units += unit_rates[:, None] * (x - units)
        winners[sample, field] = winner
    return weights, winners, score_gaps


def pmi(train_winners, labels, test_winners, units, smoothing):
    """Summed PMI of the labels 0, 1, ... for each test sample."""
    fields = np.arange(train_winners.shape[1])
    hits = np.full((labels.max() + 1, len(fields), units), float(smoothing))
    for winners, label in zip(train_winners, labels, strict=True):
        hits[label, fields, winners] += 1
    posterior = hits / hits.sum(axis=0)
    prior = hits.sum(axis=(1, 2)) / hits.sum()
    return np.array([np.log(posterior[:, fields, w].T / prior).sum(axis=0) for w in test_winners])
