"""The networks with dynamic learning rates in plain float64 NumPy, one sample at a time."""

from collections import defaultdict, deque

import numpy as np


class Network:
    """A competitive network; with `positions` a SOM; with `growth` (a dict) a neural gas."""

    def __init__(self, weights, law, gain, window, per_unit, limits, positions=None, growth=None):
        self.weights = np.array(weights, float)
        self.law, self.gain, self.window, self.per_unit = law, gain, window, per_unit
        self.limits, self.positions, self.growth = limits, positions, growth
        self.errors = np.zeros(len(weights))
        self.lives = np.zeros((len(weights), len(weights)), int)
        if growth:
            self.lives[0, 1] = self.lives[1, 0] = growth["max_age"]

    def train(self, samples):
        """Return each step's winner, error and learning rate. Time and windows restart."""
        self.windows, steps = defaultdict(lambda: deque(maxlen=self.window)), []
        for time, x in enumerate(np.array(samples, float), 1):
            distances = np.linalg.norm(self.weights - x, axis=1)
            winner, runner_up = np.argsort(distances, kind="stable")[:2]
            window = self.windows[winner if self.per_unit else None]
            window.append(distances[winner])
            lr, radius = self._lr_and_radius(np.median(window), time, len(samples))
            steps.append((winner, distances[winner], lr))
            if self.growth:
                self._gas_step(x, winner, runner_up, distances[winner], lr, time)
            elif self.positions is None:
                self.weights[winner] += lr * (x - self.weights[winner])
            else:
                squares = ((self.positions - self.positions[winner]) ** 2).sum(axis=1)
                self.weights += lr * np.exp(-squares / radius**2)[:, None] * (x - self.weights)
        return np.array(steps).T

    def _lr_and_radius(self, median, time, horizon):
        min_lr, max_lr = self.limits
        max_radius = 0 if self.positions is None else (self.positions.max(axis=0) + 1).sum() / 8
        if self.law != "classic":
            power = {"linear": 1, "quadratic": 2, "inverse": -1, "constant": 0}[self.law]
            with np.errstate(divide="ignore"):
                lr = np.clip(self.gain * median**power, min_lr, max_lr)
            return lr, max_radius * lr / max_lr
        if time < horizon / 2:
            return max_lr * (1 - time / horizon), max_radius * (1 - (time - 1) / horizon)
        return min_lr, 0.1

    def _gas_step(self, x, winner, runner_up, error, lr, time):
        weights, lives, errors, growth = self.weights, self.lives, self.errors, self.growth
        lives[winner] = lives[:, winner] = np.maximum(lives[winner] - 1, 0)
        errors[winner] += error
        weights[winner] += lr * (x - weights[winner])
        joined = lives[winner] > 0
        weights[joined] += lr * growth["neighbour_ratio"] * (x - weights[joined])
        lives[winner, runner_up] = lives[runner_up, winner] = growth["max_age"]
        empty = np.flatnonzero(~lives.any(axis=1))
        weights[empty], errors[empty] = np.nan, 0
        for slot in empty:
            self.windows.pop(slot, None)
        if time % growth["insert_every"] == 0 and len(empty):
            worst = errors.argmax()
            parents = [worst, np.where(lives[worst] > 0, errors, -1).argmax()]
            weights[empty[0]] = weights[parents].mean(axis=0)
            lives[parents, parents[::-1]] = 0
            lives[empty[0], parents] = lives[parents, empty[0]] = growth["max_age"]
            errors[parents] *= growth["split_factor"]
            errors[empty[0]] = errors[worst]
        errors *= growth["error_decay"]
