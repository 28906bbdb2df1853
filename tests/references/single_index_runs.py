"""Single-index models without this package's sampling: a dense descent in NumPy, and the solvable square loss."""

import numpy as np

# Tangent descent on phase retrieval: means of 16 exact runs with 5e5 samples each, from an independent program.
STEPS = [10, 50, 100]
DESCENTS = [
    {
        "model": {"alpha": 4.0, "a0": 1.0},
        "step": 0.01,
        "m0": 0.2,
        "m": ([0.3644, 0.7085, 0.9589], [0.0004, 0.0008, 0.0004]),
        "energy": ([2.0547, 0.8619, 0.1343], [0.0014, 0.0016, 0.0012]),
    },
    {
        "model": {"alpha": 8.0, "a0": None},
        "step": 0.001,
        "m0": 0.3,
        "m": ([0.467, 0.8848, 0.9893], [0.0004, 0.0006, 0.0001]),
        "energy": ([18.1189, 3.4139, 0.2546], [0.0173, 0.0163, 0.0018]),
    },
]

# The formulas for the package, and then the label, the loss and its slope written out.
LOSSES = {
    "phase retrieval": (
        {"loss": "(h**2 - y**2)**2/(1 + y**2)"},
        lambda z: z,
        lambda h, y: (h * h - y * y) ** 2 / (1 + y * y),
        lambda h, y: 4 * h * (h * h - y * y) / (1 + y * y),
    ),
    "tanh": (
        {"loss": "(tanh(h) - y)**2/2", "label": "tanh(z)"},
        np.tanh,
        lambda h, y: (np.tanh(h) - y) ** 2 / 2,
        lambda h, y: (np.tanh(h) - y) / np.cosh(h) ** 2,
    ),
    "logistic": (
        {"loss": "log(1 + exp(-y*h))", "label": "sign(z)"},
        np.sign,
        lambda h, y: np.logaddexp(0, -y * h),
        lambda h, y: -y / (1 + np.exp(y * h)),
    ),
    "hinge": (
        {"loss": "max(0, 1 - y*h)", "label": "1 if z > 0.5 else -1"},
        lambda z: np.where(z > 0.5, 1.0, -1.0),
        lambda h, y: np.maximum(0, 1 - y * h),
        lambda h, y: -y * (y * h < 1),
    ),
    "even in h": (
        {"loss": "(cos(h) - y)**2", "label": "cos(z + 0.4)"},
        lambda z: np.cos(z + 0.4),
        lambda h, y: (np.cos(h) - y) ** 2,
        lambda h, y: -2 * (np.cos(h) - y) * np.sin(h),
    ),
}


def _update(optimizer, t, x, before, force, dot):
    step, beta = (value(t) if callable(value) else value for value in (optimizer.step, optimizer.momentum))
    y = x + beta * optimizer.nesterov * (x - before)
    F = force(y, step)
    pull = {"tangent": dot(y, F) / dot(y, y), "plain": 0, "soft": optimizer.stiffness * (dot(y, y) - 1)}
    ahead = x + beta * (x - before) + step * (F - pull[optimizer.constraint] * y)
    return ahead / (1 if optimizer.constraint == "soft" else np.sqrt(dot(ahead, ahead))), x


def dense_descent(name, alpha, optimizer, N, m0, steps, rng):
    """m, H/N, μ and C(t, 0) of one run. It reads only the settings of the optimizer."""
    _, label, loss, slope = LOSSES[name]
    A, batches = rng.standard_normal((round(alpha * N), N)) / np.sqrt(N), optimizer.batches
    signal, across = np.sqrt(N) * np.linalg.qr(rng.standard_normal((N, 2)))[0].T
    y, rows, weights, u = label(A @ signal), [], 1.0, rng.random(len(A))
    x = before = start = m0 * signal + np.sqrt(1 - m0**2) * across

    def force(point, step):
        return -(weights * slope(A @ point, y)) @ A + np.sqrt(2 * optimizer.temperature / step) * rng.standard_normal(N)

    for t in range(steps + 1):
        h = A @ x
        rows.append((x @ signal, loss(h, y).sum(), N * optimizer.temperature - h @ slope(h, y), x @ start))
        if batches:
            parts, in_turn = round(1 / batches.fraction), batches.kind in ("cyclic", "reshuffled")
            keep = {"fresh": 0, "persistent": batches.keep, "cyclic": 1, "reshuffled": t % parts > 0}[batches.kind]
            u = np.where(rng.random(len(A)) < keep, u, rng.random(len(A)))
            weights = (np.floor(u * parts) == t % parts if in_turn else u < batches.fraction) / batches.fraction
        x, before = _update(optimizer, t, x, before, force, lambda a, b: a @ b / N)
    return np.transpose(rows) / N


def square_loss(alpha, optimizer, m0, steps):
    """m and H/N for (h − z)²/2 without noise: x = f(S) x* + g(S) w, where S = AᵀA has the Marchenko-Pastur law."""
    angles = (np.arange(2000) + 0.5) * np.pi / 2000
    s = 1 + alpha + 2 * np.sqrt(alpha) * np.cos(angles)
    weights = np.sin(angles) ** 2 / s
    s, weights = np.append(s, 0), np.append(min(1, alpha) * weights / weights.sum(), max(0, 1 - alpha))
    signal, rows = np.array([[1], [0]]), []
    x = before = np.outer([m0, np.sqrt(1 - m0**2)], np.ones(s.size))
    for t in range(steps + 1):
        rows.append((weights @ x[0], np.sum(weights * s * (x - signal) ** 2) / 2))
        x, before = _update(
            optimizer, t, x, before, lambda y, _: s * (signal - y), lambda a, b: np.sum(weights * a * b)
        )
    return np.transpose(rows)
