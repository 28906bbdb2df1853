"""The halting-time experiments as their definitions read, in double-precision NumPy.

Each iteration is a generator of (criterion, accuracy); the accuracy is a function, so that it costs nothing unless the
run halts there.
"""

import numpy as np


def halting(states, eps, max_steps=100_000):
    """Times and accuracies, for falling tolerances."""
    found = []
    for t, (criterion, accuracy) in enumerate(states):
        while len(found) < len(eps) and criterion < eps[len(found)]:
            found.append((t, accuracy()))
        if len(found) == len(eps) or t == max_steps:
            break
    return np.transpose(found + [(np.nan, np.nan)] * (len(eps) - len(found)))


def complex_normal(rng, shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def quartic_functions(N):
    """A grid, and on it the first N orthonormal functions of exp(−x⁴), by Lanczos with full orthogonalisation."""
    x = np.linspace(-1, 1, 4001) * ((4 * N / 3) ** 0.25 + 1.2)
    functions = np.zeros((N, x.size))
    for n in range(N):
        new = x * functions[n - 1] if n else np.exp(-(x**4) / 2)
        new -= (functions @ new) @ functions
        functions[n] = new / np.linalg.norm(new)
    return x, functions


def quartic_eigenvalues(rng, x, functions):
    """The chain rule of a projection process, on the grid."""
    density, taken, found = (functions**2).sum(0), np.zeros((len(functions),) * 2), []
    for n in range(len(functions)):
        k = rng.choice(x.size, p=density / density.sum())
        new = functions[:, k] - (taken @ functions[:, k]) @ taken
        taken[n] = new / np.linalg.norm(new)
        density = np.maximum(density - (taken[n] @ functions) ** 2, 0)
        found.append(x[k])
    return np.array(found)


def hermitian(rng, N, ensemble, quartic=None):
    if ensemble == "BE":
        signs = 2.0 * rng.integers(2, size=(N, N), dtype=np.int8) - 1
        return np.tril(signs) + np.tril(signs, -1).T
    G = rng.standard_normal((N, N)) if ensemble == "GOE" else complex_normal(rng, (N, N))
    if ensemble != "QUE":
        return (G + G.conj().T) / np.sqrt(2)
    U = np.linalg.qr(G)[0]
    return (U * quartic_eigenvalues(rng, *quartic)) @ U.conj().T


def qr(A):
    N = len(A)
    k = np.arange(1, N)
    while True:
        corners = np.maximum.accumulate(np.maximum.accumulate(abs(A), 1)[::-1], 0)[::-1]  # max|A[i:, :j + 1]|
        criteria = np.sqrt(N * (N - k)) * corners[k, k - 1]
        cut = k[criteria.argmin()]
        yield criteria.min(), lambda A=A, cut=cut: np.linalg.norm(A[cut:, :cut])
        Q, R = np.linalg.qr(A)
        A = R @ Q


def linear_system(rng, N, M, ensemble):
    b = rng.uniform(-1, 1, N)
    if ensemble == "LUE":
        X = complex_normal(rng, (N, M)) / np.sqrt(2)
        return X @ X.conj().T, b + 0j
    X = rng.standard_normal((N, M)) if ensemble == "LOE" else rng.choice([-1.0, 1.0], (N, M))
    return X @ X.T, b


def cg(A, b):
    x, r = b, b - A @ b
    p, square = r, np.vdot(r, r).real
    while True:
        yield np.sqrt(square), lambda x=x: np.linalg.norm(b - A @ x)
        Ap = A @ p
        a = square / np.vdot(p, Ap).real
        x, r, before = x + a * p, r - a * Ap, square
        square = np.vdot(r, r).real
        p = r + square / before * p


def glass(rng, N, couplings, fields=1):
    shape, edge = (fields, N, N, N), 1.5 ** (1 / 3)
    if couplings == "gaussian":
        J = rng.standard_normal(shape)
    else:
        J = rng.uniform(-edge, edge, shape) if couplings == "uniform" else rng.choice([-(0.5**0.5), 0.5**0.5], shape)
    J /= np.sqrt(fields)
    w = rng.standard_normal(N)
    return J, w * np.sqrt(N) / np.linalg.norm(w)


def descent(J, w, step, tangent_step=True, stop="gradient"):
    """The accuracy is the energy per spin."""
    N, criterion, energies = w.size, np.inf, [np.inf]

    def gradient(field, w):
        by_last = (field.reshape(N * N, N) @ w).reshape(N, N)
        return (by_last @ w + w @ by_last + w @ (w @ field.reshape(N, N * N)).reshape(N, N)) / N

    while True:
        before = w
        for n, field in enumerate(J):
            g = gradient(field, w)
            along = g - (g @ w / N) * w
            if n == 0:
                criterion = np.linalg.norm(along) if len(J) == 1 else criterion
                if stop == "energy_change":
                    energies.append(np.einsum("fijk,i,j,k->", J, w, w, w, optimize=True) / N)
                    criterion = abs(energies[-1] - energies[-2])
                yield criterion, lambda w=w: sum(gradient(one, w) @ w for one in J) / (3 * N)
            w = w - step * (along if tangent_step else g)
            w = w * np.sqrt(N) / np.linalg.norm(w)
        criterion = np.linalg.norm(w - before) / step


def training(rng, digits, step, batch, samples=100, hidden=50, stop="cost"):
    """It takes random numbers in the order in which the package does, so one seed gives one problem."""
    images, labels = digits.drawn(samples, rng)
    X = (images / 255 - 0.1307) / 0.3081
    first, second = (
        (2 * rng.random((a + 1, b), np.float32).astype(float) - 1) / np.sqrt(a)
        for a, b in ((X.shape[1], hidden), (hidden, 10))
    )
    W1, b1, W2, b2 = first[:-1], first[-1], second[:-1], second[-1]
    order, costs, rows = np.arange(samples), [], np.arange(batch)

    def accuracy():
        return np.mean((np.maximum(X[samples:] @ W1 + b1, 0) @ W2 + b2).argmax(1) == labels[samples:])

    while True:
        x, y = (X[order[:batch]], labels[order[:batch]]) if batch < samples else (X[:samples], labels[:samples])
        active = np.maximum(x @ W1 + b1, 0)
        scores = active @ W2 + b2
        odds = np.exp(scores - scores.max(1, keepdims=True))
        odds /= odds.sum(1, keepdims=True)
        costs.append(-np.log(odds[rows, y]).mean())
        settled = abs(np.diff(costs[-5:])).mean() if batch < samples and len(costs) >= 5 else np.inf
        odds[rows, y] -= 1
        change = step * odds / batch
        back = change @ W2.T * (active > 0)
        updates = x.T @ back, back.sum(0), active.T @ change, change.sum(0)
        if stop == "gradient":
            yield np.sqrt(sum(np.vdot(update, update) for update in updates)) / step, accuracy
        elif stop == "cost_change":
            yield abs(costs[-1] - costs[-2]) if len(costs) > 1 else np.inf, accuracy
        else:
            yield settled if batch < samples else costs[-1], accuracy
        for weights, update in zip((W1, b1, W2, b2), updates, strict=True):
            weights -= update
        for n in range(batch if batch < samples else 0):
            other = n + int(rng.random() * (samples - n))
            order[[n, other]] = order[[other, n]]
