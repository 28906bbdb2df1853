"""The flags of ``python -m theory``. The work is imported only once they have been read."""

from collections.abc import Sequence
from typing import Any

from theory.runtime.io.command import Command, Parser, count, dispatch
from theory.runtime.jobs.flags import add_worker_flags
lazy from theory.cli import complexity, critical_alpha, dmft, equations, equilibrium, escape, recovery

DMFT = """examples:
  python -m theory dmft --p 3 --snr 2.5 --deltap 1 --m0 1e-10 --t-max 1e3
  python -m theory dmft --snr 1.5 2 2.5 --deltap 1 --temperature 1 --m0 1e-4 --times 10 100
  python -m theory dmft --mixture 3:0.5 4:0.5 --start-temperature 0.9 --t-max 1e5 --checkpoint run.npz
  python -m theory dmft --snr 2 --deltap 1 --m0 0.01 --temperature "2 if t < 5 else exp(-t/50)"
  python -m theory dmft --snr 2.5 --deltap 1 --m0 0.01 --mass 0 1 4 --batch-fraction 0.25 --persistence 0.5
  python -m theory dmft --mixture 3:0.5 --signal 1:0.5 --m0 -0.3 --t-max 100

One of --snr, --delta2, --deltap, --temperature, --m0, --start-temperature, --mass, --batch-fraction and
--persistence may take several values.
A formula may use t, + - * / ^, a if t < b else c, and exp log sqrt sin cos tanh abs min max pi."""
ESCAPE = """example:
  python -m theory escape --p 3 --deltap 1 --m0 1e-10"""
RECOVERY = """examples:
  python -m theory recovery --p 3 --snr 1.9 --deltap 1 --N 1e4 1e6 1e8
  python -m theory recovery --snr 4 --deltap 1 --N 1e6 --step 0.05 --momentum 0.5 --t-max 20
  python -m theory recovery --snr 0 --deltap 3e-8 --N 1e8 --t-max 0.1"""
EQUILIBRIUM = """examples:
  python -m theory equilibrium --mixture 3:0.5 16:0.03125 --temperature 0.1
  python -m theory equilibrium --p 3 --snr 1.2 --deltap 1
  python -m theory equilibrium --mixture 3:0.5 --signal 1:0.5 --m 0.3"""
COMPLEXITY = """examples:
  python -m theory complexity --p 3 --deltap 1
  python -m theory complexity --snr 1.5 --kind stationary --m 0.2 --mu 2
  python -m theory complexity --mixture 3:0.5 4:0.5 --signal 1:0.5 --m 0.3 --index 1

With --mixture or a flag of the count, it draws that count against m and against the energy.
Otherwise it draws an overview of the spiked model's minima.
--deltap is 1 unless given. --snr or --delta2 may take several values, of which the middle one is drawn in
detail; left out, five values cross the gradient-flow line and trivialization."""
CRITICAL_ALPHA = """example:
  python -m theory critical-alpha --a0 0.01 0.1 1 plain"""
EQUATIONS = """examples:
  python -m theory equations
  python -m theory equations --p 3 --snr 2 --deltap 1 --series 4 --temperature 0.5 --m0 0.3
  python -m theory equations --mass --batch-fraction --persistence
  python -m theory equations --mixture 3:0.5 --signal 1:0.5 --mass 2 --series 4"""


def main(argv: Sequence[str] | None = None) -> int:
    commands = [
        Command(
            "dmft", "solve the dynamics; write the run, a table and a figure", DMFT, _dmft_flags, lambda x: dmft.run(x)
        ),
        Command("escape", "extrapolate the escape time to a threshold", ESCAPE, _escape_flags, lambda x: escape.run(x)),
        Command(
            "recovery",
            "give the chance of recovery against time, at finite N",
            RECOVERY,
            _recovery_flags,
            lambda x: recovery.run(x),
        ),
        Command(
            "complexity",
            "count minima and saddles, annealed and quenched",
            COMPLEXITY,
            _complexity_flags,
            lambda x: complexity.run(x),
        ),
        Command(
            "equilibrium",
            "solve the replica free energy; draw it and Parisi's x(q)",
            EQUILIBRIUM,
            _equilibrium_flags,
            lambda x: equilibrium.run(x),
        ),
        Command(
            "critical-alpha",
            "find the threshold of phase retrieval, against a0",
            CRITICAL_ALPHA,
            _critical_alpha_flags,
            lambda x: critical_alpha.run(x),
        ),
        Command(
            "equations",
            "derive the equations, and write them as TeX",
            EQUATIONS,
            _equations_flags,
            lambda x: equations.run(x),
        ),
    ]
    return dispatch("theory", "The spiked matrix-tensor model at infinite N.", commands, argv)


def add_model_flags(parser: Parser, **several: Any) -> None:
    add = parser.add_argument_group("model").add_argument
    add("--p", type=int, help="order of the tensor (default: 3)")
    add("--snr", type=float, help="1/delta2", **several)
    add("--delta2", type=float, help="noise of the matrix; inf switches it off", **several)
    add("--deltap", type=float, help="noise of the tensor; inf switches it off", **several)
    add("--mixture", nargs="+", metavar="K:A", help="instead of those, any Q = sum of A q^K")
    add("--signal", nargs="+", metavar="K:B", help="with --mixture, any P = sum of B m^K; 1:H is a field")


def _dmft_flags(parser: Parser) -> None:
    add_model_flags(parser, nargs="+")
    add_worker_flags(parser)
    add = parser.add_argument_group("protocol").add_argument
    add("--temperature", nargs="+", default=["0"], metavar="T", help="a number or a formula in t (default: 0)")
    add(
        "--m0",
        type=float,
        nargs="+",
        default=[0.0],
        help="signed overlap at t = 0 (default: 0; only a field moves that)",
    )
    add("--infinitesimal", action="store_true", help="follow an overlap that is too small to act back")
    add("--start-temperature", type=float, nargs="+", metavar="T", help="start from equilibrium")
    add("--weights", nargs="+", metavar="K:F", help="multiply the order-K loss by a formula in t")
    add("--annealing", type=float, nargs=2, metavar=("STRENGTH", "TAU"), help="add STRENGTH exp(-t/TAU) to deltap")
    add(
        "--breakpoints", type=float, nargs="*", metavar="TIME", help="where a formula jumps; none says that it does not"
    )

    add = parser.add_argument_group("optimizer").add_argument
    add("--mass", type=float, nargs="+", metavar="M", help="inertia of a heavy ball that starts at rest (default: 0)")
    add("--batch-fraction", type=float, nargs="+", metavar="B", help="share of the data in a batch (default: 1)")
    add("--persistence", type=float, nargs="+", metavar="TAU", help="time over which a batch is renewed")

    add = parser.add_argument_group("run").add_argument
    add("--t-max", type=float, help="end of the run (default: the last of --times, or 1000)")
    add("--times", type=float, nargs="+", metavar="TIME", help="rows of the CSV (default: ten to a decade)")
    add("--stop-at-m", type=float, metavar="M", help="stop once |m| has reached M")
    add("--tol", type=float, default=1e-6, help="tolerance (default: 1e-6)")
    add("--extra-order", type=int, default=0, metavar="N", help="more nodes, and N more digits")
    add("--confirm", action="store_true", help="solve again at a higher order, and print the differences")
    add("--checkpoint", metavar="FILE", help="keep the run in FILE as it goes, and go on from there")


def _escape_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--p", type=int, default=3, help="order of the tensor (default: 3)")
    add("--deltap", type=float, required=True, help="noise of the tensor")
    add("--temperature", type=float, default=0.0, metavar="T", help="default: 0")
    add("--m0", type=float, default=1e-10, help="signed overlap at t = 0 (default: 1e-10)")
    add("--snr", type=float, nargs="+", help="values of 1/delta2 (default: 1.1 to 2 times the measured threshold)")
    add("--level", type=float, default=0.5, metavar="M", help="the |m| that counts as an escape (default: 0.5)")
    add("--t-max", type=float, default=3e4, help="the longest wait for one (default: 3e4)")
    add_worker_flags(parser)


def _recovery_flags(parser: Parser) -> None:
    add_model_flags(parser)
    add = parser.add_argument
    add("--N", type=float, nargs="+", required=True, help="sizes, each at least 1000")
    add("--level", type=float, default=0.5, metavar="M", help="the |m| that counts as recovery (default: 0.5)")
    add("--t-max", type=float, default=1e4, help="the longest wait (default: 1e4)")
    add("--temperature", type=float, default=0.0, metavar="T", help="default: 0")
    add = parser.add_argument_group("an optimizer in place of continuous time").add_argument
    add("--step", type=float, help="its step")
    add("--momentum", type=float, metavar="BETA", help="below 1 (default: 0)")
    add("--nesterov", action="store_true", default=None, help="take the gradient one momentum step ahead")
    add("--constraint", help="tangent, plain or soft (default: tangent)")
    add_worker_flags(parser)


def _complexity_flags(parser: Parser) -> None:
    add_model_flags(parser, nargs="+")
    add = parser.add_argument_group("count").add_argument
    add("--kind", choices=["minima", "stationary", "marginal"], help="default: minima, or the points of --index")
    add("--index", type=int, metavar="K", help="count the points with K negative eigenvalues")
    add("--m", type=float, help="overlap of the table, and of the curve against the energy (default: 0)")
    add("--energy", nargs="+", metavar="E", help="of the table, and of the curve against m; or K:E for each order")
    add("--mu", type=float, help="Lagrange multiplier (default: that of most points)")
    add("--average", choices=["annealed", "quenched"], help="only that one (default: both)")

    add = parser.add_argument_group("overview").add_argument
    add("--temperature", type=float, nargs="+", metavar="T", help="of the stability lines (default: 0 0.5 0.8 1 1.5)")
    add("--m0", type=float, help="where the drawn gradient flow starts (default: 1e-6)")
    add("--t-max", type=float, help="and when it ends (default: 1e4)")


def _equilibrium_flags(parser: Parser) -> None:
    add_model_flags(parser)
    add = parser.add_argument
    add("--temperature", type=float, default=0.0, metavar="T", help="default: 0, the ground state")
    add("--m", type=float, help="fix the overlap with the signal (default: the best one)")
    add(
        "--max-temperature", type=float, metavar="T", help="end of the scan in T (default: beyond the glass transition)"
    )
    add("--points", type=count, default=101, metavar="N", help="of each scan, from 3 to 10,000 (default: 101)")


def a0(text: str) -> float | None:
    return None if text == "plain" else float(text)


def _critical_alpha_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--a0", type=a0, nargs="+", default=[0.01, 0.1, 1.0], help="numbers, or the word plain (default: 0.01 0.1 1)")
    add("--samples", type=count, default=2**17, help="at each alpha (default: 131072)")
    add("--seed", type=int, default=0, help="default: 0")
    add_worker_flags(parser)


def _equations_flags(parser: Parser) -> None:
    add_model_flags(parser)
    add = parser.add_argument
    add("--weights", type=int, nargs="+", default=[], metavar="K", help="give these orders a weight w_K(t)")
    add("--thermal-start", action="store_true", help="start from equilibrium at a temperature T_0")
    add("--mass", type=float, nargs="?", const=True, metavar="M", help="inertia; a symbol if it has no value")
    add("--batch-fraction", type=float, nargs="?", const=True, metavar="B", help="share of the data; likewise")
    add("--persistence", type=float, nargs="?", const=True, metavar="TAU", help="time that a batch lasts; likewise")
    add("--series", type=int, metavar="ORDER", help="also expand m, mu and the energy in t")
    add("--temperature", type=float, metavar="T", help="for the series (default: 0)")
    add("--m0", type=float, help="for the series (default: 0)")
    add("--start-temperature", type=float, metavar="T", help="T_0 for the series; it implies --thermal-start")
