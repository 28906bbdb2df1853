"""Time and memory of every public call and command: cold, warm, and at ten times the size.

    python benchmarks/everything.py [WORD ...]

Words select the cases that contain them. *Cold* is a fresh process with no compiled code on disk, imports included.
*Warm* is a second call in that process, or a second run of a command. The growth is the time at size 10 n over that at
n, and the memory is the peak of the largest process. It takes half an hour on one core, and fails if a public function
or command has no case.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from theory.runtime.io.tables import table

SETUP = """
import io, json, sys, time
from itertools import permutations
start = time.perf_counter()
import numpy as np, theory, simulate, phase_diagrams
from simulate import halting
model, opt = theory.SpikedMatrixTensor.from_snr(4, snr=3.1, deltap=0.7), theory.Optimizer(0.07, temperature=0.2)
spread = lambda n, low=0.1, high=3: np.linspace(low, high, n)
models = lambda n: [theory.SpikedMatrixTensor.from_snr(4, snr=x, deltap=0.7) for x in spread(n, 3, 6)]
gumbel = lambda n: np.random.default_rng(n).gumbel(9, 1, n)
def halving(x):
    while True:
        yield (x := x / 2)
def drawn(where):
    where.figure.savefig(io.BytesIO())
for n in map(int, sys.argv[2:]):
    exec(sys.argv[1])
    print(json.dumps(time.perf_counter() - start))
    start = time.perf_counter()
"""
RUN = "r = theory.solve_dmft(model, m0=1e-6, t_max=30); "
CALLS = {  # name: (n, code)
    "solve_dmft, glass, t_max": (3000, "theory.solve_dmft(theory.MixedSpin({3: 0.3, 5: 0.2}), t_max=n)"),
    "solve_dmft, escape, t_max": (3000, "theory.solve_dmft(model, m0=1e-30, t_max=n)"),
    "solve_dmft, annealing, t_max": (
        100,
        "theory.solve_dmft(model, m0=1e-4, temperature=1, weights=theory.tensor_annealing(model, strength=30, tau=7), t_max=n)",
    ),
    "solve_dmft, periodic temperature, t_max": (
        25,
        "theory.solve_dmft(model, m0=1e-3, temperature=lambda t: 0.5 + 0.3 * np.cos(0.7 * t), t_max=n)",
    ),
    "solve_dmft, table of temperatures, rows": (
        8,
        "t, heat = spread(n, 0, 70), gumbel(n) / 20; theory.solve_dmft(model, temperature=lambda x: np.interp(x, t, heat), t_max=70)",
    ),
    "solve_dmft, steps of temperature, jumps": (
        4,
        "theory.solve_dmft(model, m0=0.01, temperature=lambda t: 0.2 + int(t / 3) % 3 / 4, t_max=3 * n + 1)",
    ),
    "solve_dmft, cooling, t_max": (300, "theory.solve_dmft(model, temperature=lambda t: 2.2 * (1 - t / n), t_max=n)"),
    "solve_dmft, thermal start and checkpoint, t_max": (
        3000,
        "theory.solve_dmft(model, start_temperature=2.5, t_max=n, checkpoint=f'{time.time()}.npz')",
    ),
    "solve_dmft, infinitesimal overlap, -log10 tol": (
        1,
        "theory.solve_dmft(model, infinitesimal=True, temperature=0.4, t_max=500, tol=1 / 10 ** max(n, 2)).log_growth(500)",
    ),
    "Solution.C, R, chi, points": (10**4, RUN + "t = spread(n, 0, 30); r.C(t, t / 3), r.R(t, t / 3), r.chi(t, t / 3)"),
    "Solution, other readings, points": (
        10**3,
        RUN + "t = spread(n, 1, 30); r.m(t), r.mu(t), r.energy(t), r.exponent(t), r.effective_temperature(t); "
        "r.difference(r), r.fluctuation_dissipation(30)",
    ),
    "tables of results, files": (
        3,
        RUN + "d = theory.solve_discrete(model, opt, steps=100); [(x.to_xarray(), x.to_pandas()) for x in (r, d) * n]",
    ),
    "save and load, files": (10, RUN + "[(r.save('r.npz'), theory.load('r.npz')) for _ in range(n)]"),
    "plot_dynamics, runs": (1, RUN + "drawn(theory.plot_dynamics([r] * n))"),
    "measure_threshold, deltap": (1, "theory.measure_threshold(4, 0.3 * n, temperature=0.2)"),
    "recovery, t_max": (
        300,
        "law = theory.recovery(model, N=10**8, t_max=n); law.spread(n); drawn(theory.plot_recovery(law))",
    ),
    "Recovery.probability and quantile, points": (
        1000,
        "law = theory.recovery(model, N=10**5, t_max=30); law.probability(spread(n, 0, 30)), law.quantile(spread(n, 0.01, 0.99))",
    ),
    "recovery of an optimizer, t_max": (30, "theory.recovery(model, N=10**6, t_max=n, optimizer=opt)"),
    "required_snr, t": (30, "theory.required_snr(4, 0.7, N=10**6, t=n)"),
    "asymptotics, t_max": (1000, "theory.asymptotics(theory.solve_dmft(model, t_max=n))"),
    "slow_growth, t": (100, "theory.slow_growth(4, 0.7, t=n)"),
    "escape_times, -log10 m0": (
        3,
        "drawn(theory.plot_escape_times(theory.escape_times(4, 0.7, m0=0.1**n, snr=[3.3, 4, 5, 6])))",
    ),
    "solve_discrete, steps": (150, "theory.solve_discrete(model, opt, m0=0.3, steps=n)"),
    "solve_discrete, on strips, steps": (10_000, "theory.solve_discrete(model, opt, m0=0.3, steps=n).C[-1, ::100]"),
    "solve_dmft, mass and batches, t_max": (
        100,
        "theory.solve_dmft(model, m0=1e-4, mass=0.3, batch_fraction=0.5, persistence=2, t_max=n)",
    ),
    "measure_threshold, optimizer, deltap": (
        1,
        "theory.measure_threshold(4, 0.3 * n, optimizer=theory.Optimizer(0.05, temperature=0.2))",
    ),
    "solve_discrete, schedules, steps": (
        150,
        "theory.solve_discrete(model, theory.Optimizer(lambda t: 0.007 * min(t + 1, 10), temperature=lambda t: 0.9**t), m0=0.3, steps=n)",
    ),
    "descend, a field and a schedule, N": (
        15,
        "simulate.descend(theory.MixedSpin({4: 0.2}, {1: 1}), theory.Optimizer(lambda t: 0.1 / (1 + t)), N=n, steps=30, method='dense')",
    ),
    "critical_snr, points": (
        100,
        "from theory.lines import LINES; [theory.critical_snr(x, 4, spread(n)) for x in LINES]",
    ),
    "critical_snr of an optimizer, points": (
        3,
        "sgd = theory.Optimizer(0.02, batches=theory.Batches('fresh')); theory.critical_snr(sgd, 4, spread(n)); [theory.threshold_states(m, optimizer=sgd) for m in models(n)]",
    ),
    "complexity, points": (10**5, "theory.complexity(model, spread(n, -0.9, 0.9), spread(n, -3, -1))"),
    "quenched complexity, points": (
        10**4,
        "theory.typical_points(model, spread(100, -0.6, 0.6), spread(n // 100, -2.6, -2)[:, None], 'minima')",
    ),
    "plot_averages, points": (100, "drawn(theory.plot_averages(model, spread(n, -0.9, 0.9), index=1))"),
    "states and energies, models": (
        30,
        "[(theory.threshold_states(m, 0.3), theory.recovered_state(m), theory.energies(m), theory.hessian_spectrum(m, m=0.5, mu=6)) for m in models(n)]",
    ),
    "transition temperatures, models": (
        30,
        "[(theory.dynamical_temperature(m), theory.static_temperature(m)) for m in models(n)]",
    ),
    "equilibrium, models": (30, "[(theory.equilibrium(m, 0.3), theory.equilibrium(m, m=0.2)) for m in models(n)]"),
    "equilibrium plots, states": (
        30,
        "s = [theory.equilibrium(model, m=m) for m in spread(n, -1, 1)]; drawn(theory.plot_free_energy(s, 'm')), drawn(theory.plot_parisi(s[n // 2]))",
    ),
    "AMP phases, models": (
        30,
        "[(theory.amp_phase(m), theory.bayes_optimal(m), theory.free_entropy(m, 0.5)) for m in models(n)]",
    ),
    "state_evolution, steps": (10**4, "theory.state_evolution(model, steps=n)"),
    "dmft_equations, series order": (2, "theory.dmft_equations(model).series(n, temperature=0.5, m0=0.3)"),
    "dmft_equations, mass and batches, series order": (
        2,
        "theory.dmft_equations(model, mass=1, batch_fraction=0.25, persistence=0.5).series(n, temperature=0.5, m0=0.3)",
    ),
    "derivations, p": (
        3,
        "from theory.symbolic import free_entropy, kac_rice, notation, quenched, stationary; "
        "stationary.threshold_line(theory.dmft_equations().stationary_limit()), free_entropy.inference(), quenched.quenched(); "
        "notation.specialised(kac_rice.kac_rice().exponent(minima=True, with_energy=False), Q=notation.q**n, P=notation.q**n)",
    ),
    "precise_snr, precise_state, digits": (
        30,
        "theory.precise_snr('it', 4, 0.1, digits=n), theory.precise_state(theory.recovered_state(model), digits=n)",
    ),
    "landscape plots, deltap": (
        1,
        "d = 0.3 * n; [drawn(x) for x in (theory.plot_complexity(4, d), theory.plot_final_errors(4, d), theory.plot_stability(4), theory.plot_minima(model))]",
    ),
    "sweep, points": (10**4, "theory.sweep(lambda x: x, {'x': range(n)}).array()"),
    "sweep with a store, points": (
        10**3,
        "theory.sweep(lambda x: x, {'x': range(n)}, store='s', key=str(time.time()))",
    ),
    "sweep on a cluster, points": (
        10**3,
        "from distributed import LocalCluster\n"
        "here = dict(host='127.0.0.1', dashboard_address=None, scheduler_kwargs={'dashboard_address': '127.0.0.1:0'})\n"
        "with LocalCluster(n_workers=1, processes=False, protocol='tcp', **here) as local, theory.cluster(local):\n"
        "    theory.sweep(lambda x: x, {'x': range(n)})",
    ),
    "descend, dense, N": (
        15,
        "simulate.descend(model, opt, N=n, m0=0.3, steps=30, trials=2, method='dense', check_step=False)",
    ),
    "descend, lazy, steps": (
        8,
        "r = simulate.descend(model, opt, N=10**9, m0=0.3, steps=n); drawn(simulate.plot_runs(r, simulate.prediction(r)))",
    ),
    "descend, long and lazy, steps": (
        300,
        "simulate.descend(theory.MixedSpin({2: 0.4, 3: 0.6}, {3: 1}), theory.Optimizer(0.05), N=10**11, steps=n).time_to(0.4)",
    ),
    "amp on an Instance, N": (15, "simulate.amp(simulate.Instance.sample(model, n), m0=0.3, steps=30)"),
    "Instance.from_data and its Hessian, N": (
        20,
        "W = np.random.default_rng(0).normal(size=(n, n, n)); Y = sum(map(W.transpose, permutations(range(3)))) / 6 * (3 / n) ** 0.5; "
        "simulate.Instance.from_data(theory.SpikedMatrixTensor(3, delta2=np.inf, deltap=1), tensor=Y).hessian_eigenvalues(np.eye(n)[0])",
    ),
    "descend with batches and momentum, steps": (
        20,
        "simulate.descend(model, theory.Optimizer(0.02, momentum=0.5, batches=theory.Batches('fresh')), N=40, m0=0.3, steps=n)",
    ),
    "solve_discrete, single index, steps": (
        30,
        "theory.solve_discrete(theory.SingleIndex(3, loss='log(1 + exp(-y*h))', label='sign(z)'), theory.Optimizer(0.1), steps=n)",
    ),
    "descend, single index, N": (
        5000,
        "simulate.descend(theory.PhaseRetrieval(5, a0=1), theory.Optimizer(0.01), N=n, m0=0.2, steps=100)",
    ),
    "critical_alpha, samples": (
        2**14,
        "drawn(theory.plot_critical_alpha([theory.critical_alpha(2.0, samples=n)]))",
    ),
    "phase_retrieval.scan, N": (24, "simulate.phase_retrieval.scan(n, [3, 9], steps=500, trials=4)"),
    "phase_retrieval.descend, N": (50, "simulate.phase_retrieval.descend(n, 7, steps=500, trials=4)"),
    "phase_retrieval theory, points": (
        3,
        "from simulate import phase_retrieval as p; [(p.bbp_threshold(a0=a), p.spectrum(p.Law.random_start(), 5, a0=a)) for a in spread(n)]",
    ),
    "halting.qr, N": (70, "[halting.qr(n, name, eps=1e-8, trials=10) for name in ('BE', 'GUE', 'QUE')]"),
    "halting.cg, N": (120, "[halting.cg(n, 2 * n, name, trials=10) for name in ('PBE', 'LUE')]"),
    "halting.spin_glass, N": (33, "halting.spin_glass(n, 'uniform', step=0.15, trials=10)"),
    "halting.mnist, samples": (60, "halting.mnist(step=0.05, samples=n, data='sample', trials=10)"),
    "halting, other rules, trials": (
        5,
        "halting.spin_glass(33, stop='energy_change', trials=n), halting.mnist(stop='gradient', data='sample', trials=n)",
    ),
    "halting.recovery, trials": (
        20,
        "drawn(halting.plot_recovery(halting.recovery(theory.MixedSpin({3: 0.5}, signal={2: 3.0}), theory.Optimizer(0.1), N=10**7, trials=n)))",
    ),
    "halting.experiment, trials": (1000, "halting.experiment(halving, lambda rng: rng.random(), eps=1e-9, trials=n)"),
    "halting.scan, trials": (
        300,
        "s = halting.scan(lambda **how: halting.spin_glass(21, trials=n, **how), step=[0.1], eps=[1, 0.3, 0.1]); drawn(halting.plot_accuracy(s.results))",
    ),
    "timings analysis, rows": (
        10**4,
        "np.savetxt('t', gumbel(n)); r = halting.read_timings('t'); halting.moment_test(r, r), halting.distances(r), drawn(halting.plot_fluctuations(r))",
    ),
    "compute, analytic, p": (3, "d = phase_diagrams.compute(n, dmft=False); d.to_csv('d.csv'); drawn(d.plot())"),
}
COMMANDS = [  # (n, words)
    (3, "phase_diagrams --p {} --no-dmft --optimizer step=0.02,fraction=0.25"),
    (1, "phase_diagrams --p 4 --temperature 0.5 --points {}"),
    (1, "phase_diagrams --no-dmft --temperature 0 --points 1 --deltap 0.3 2 --slow-growth {}00"),
    (1, "phase_diagrams --no-dmft --temperature 0 --simulate --points {}"),
    (3000, "theory dmft --p 4 --snr 3.1 --deltap 0.7 --m0 1e-8 --t-max {}"),
    (10, "theory dmft --mixture 3:0.5 --signal 1:0.5 --mass 1 --batch-fraction 0.5 --persistence 1 --t-max {}"),
    (10, "theory dmft --snr 1 3 --deltap 0.7 --m0 0.01 --temperature exp(-t/9) --annealing 5 3 --confirm --t-max {}"),
    (3, "phase_diagrams --p 4 --no-dmft --temperature 0 --points 1 --N 1e6 --time {}"),
    (300, "theory recovery --p 4 --snr 3.1 --deltap 0.7 --N 1e4 1e8 --t-max {}"),
    (3, "theory escape --p 4 --deltap 0.7 --snr 3.3 4 5 6 --m0 1e-{}"),
    (1000, "theory complexity --p 4 --deltap 0.7 --t-max {}"),
    (100, "theory equilibrium --p 4 --snr 1.3 --deltap 0.7 --points {}"),
    (1, "theory complexity --mixture 3:0.5 4:0.5 --signal 1:0.9 --m 0.3 --index {}"),
    (3, "theory complexity --snr 0.5 --deltap 0.7 --average quenched --kind minima --p {}"),
    (2, "theory equations --p 4 --snr 3 --deltap 1 --m0 0.3 --series {}"),
    (45, "simulate descend --snr 3.1 --deltap 0.7 --method dense --N {}"),
    (20, "simulate descend --snr 3.1 --deltap 0.7 --N 1e9 --momentum 0.6 --nesterov --step 0.04 --steps {}"),
    (25, "simulate descend --snr 3.1 --deltap 0.7 --hessian --batches persistent --fraction 0.25 --step 0.03 --N {}"),
    (10, "simulate amp --snr 3.1 --deltap 0.7 --N 1e8 --steps {}"),
    (1000, "simulate descend --alpha 4 --a0 1 --N {}"),
    (2**14, "theory critical-alpha --a0 2 --samples {}"),
    (16, "simulate phase-retrieval --steps 500 --N {}"),
    (200, "simulate qr --N 100 --trials {}"),
    (200, "simulate cg --N 100 --trials {}"),
    (40, "simulate cg --method dense --trials 50 --N {}"),
    (300, "simulate spin-glass --N 60 --trials {}"),
    (50, "simulate mnist --data sample --trials {}"),
    (10, "simulate recovery --snr 7 --deltap 0.7 --trials {}"),
    (10**4, "simulate timings {}.txt"),
]


def measured(folder, *arguments):
    """Wall time, output and peak megabytes of one process."""
    environment = os.environ | {"NUMBA_CACHE_DIR": os.path.join(folder, "cache"), "MPLBACKEND": "Agg"}
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], cwd=folder, env=environment, stdout=out, stderr=errors
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(errors.read().strip().splitlines()[-1])
        return time.perf_counter() - start, out.read(), usage.ru_maxrss / 1000


def call(folder, n, code):
    _, printed, peak = measured(folder, "-c", SETUP, code, n, n, 10 * n)
    return *map(json.loads, printed.split()), peak


def command(folder, n, words):
    for size in (n, 10 * n) if "timings" in words else ():
        with open(os.path.join(folder, f"{size}.txt"), "w") as file:
            file.writelines(f"{(k * 0.618) % 1:.5f} word\n" for k in range(size))
    runs = [measured(folder, "-m", *words.format(size).split()) for size in (n, n, 10 * n)]
    return *(run[0] for run in runs), runs[-1][2]


def row(name, function, n, what):
    with tempfile.TemporaryDirectory() as folder:
        try:
            cold, warm, large, peak = function(folder, n, what)
        except RuntimeError as error:
            print(name, error, sep="  ", file=sys.stderr)
            return name, n, *["failed"] * 5
    cells = name, n, f"{cold:.1f}", f"{warm:.2g}", f"{large:.2g}", f"{large / warm:.1f}", f"{peak:.0f}"
    print(*cells, sep="  ", file=sys.stderr, flush=True)
    return cells


def uncovered():
    used = set(re.findall(r"\.(\w+)\(", " ".join(code for _, code in CALLS.values())))
    reference = (Path(__file__).parents[1] / "docs" / "api.md").read_text()  # the tests keep it complete
    missing = set(re.findall(r"\.([a-z_]+)`", reference)) - used
    for package in "theory", "simulate":
        with tempfile.TemporaryDirectory() as folder:
            names = re.search(r"\{(.*?)\}", measured(folder, "-m", package, "--help")[1])[1].split(",")
        missing |= {f"{package} {name}" for name in names} - {" ".join(words.split()[:2]) for _, words in COMMANDS}
    return missing


if __name__ == "__main__":
    if missing := uncovered():
        sys.exit(f"No case for {', '.join(sorted(missing))}.")
    cases = [(name, call, *case) for name, case in CALLS.items()]
    cases += [
        ("python -m " + re.sub(r"(\w+( [a-z][\w-]*)?).* (\S+ \S*)\{.*", r"\1 \3n", words), command, n, words)
        for n, words in COMMANDS
    ]
    rows = [row(*case) for case in cases if any(word in case[0] for word in sys.argv[1:] or [""])]
    print(table(("case", "n", "cold, s", "warm, s", "at 10 n, s", "growth", "peak MB"), rows))
    sys.exit(any("failed" in cells for cells in rows))
