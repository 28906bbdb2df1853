"""The flags of the halting-time commands."""

from typing import Any

from theory.cli.main import add_model_flags
from theory.runtime.io.command import Command, Parser, count
from theory.runtime.jobs.flags import add_worker_flags
lazy from simulate.cli import halting, halting_recovery, timings

QR = """examples:
  python -m simulate qr
  python -m simulate qr --N 50 --ensemble GOE GUE --eps 1e-4 1e-10"""
CG = """examples:
  python -m simulate cg
  python -m simulate cg --N 200 --M 200 --ensemble LOE LUE"""
GLASS = """examples:
  python -m simulate spin-glass
  python -m simulate spin-glass --couplings gaussian --step 0.05 0.2 --eps 2 0.7 0.3 0.1 0.01"""
MNIST = """examples:
  python -m simulate mnist
  python -m simulate mnist --data sample --batch-size 1"""
RECOVERY = """examples:
  python -m simulate recovery --snr 6 --deltap 1
  python -m simulate recovery --snr 4 --deltap 1 --N 1e6 1e9 --momentum 0 0.5 --temperature 0 0.2

Every combination of --step, --momentum and --temperature is an optimizer."""
TIMINGS = """examples:
  python -m simulate timings durations.txt
  python -m simulate timings before.csv after.csv --column seconds
  python -m simulate timings qr_trials.csv --by label eps"""


def _shared(parser: Parser, eps: str, trials: int, paper: str) -> Any:
    add = parser.add_argument
    add("--eps", type=float, nargs="+", help=f"tolerances at which to compare (default: {eps})")
    add("--trials", type=count, help=f"default: {trials}")
    add("--seed", type=int, default=0, help="default: 0")
    add("--max-steps", type=count, metavar="N", help="count a run as unhalted after so many (default: far in the tail)")
    add("--paper", action="store_true", help=f"take the paper's sizes as the defaults: {paper}")
    parser.set_defaults(quick_trials=trials)
    add_worker_flags(parser)
    return add


def _qr(parser: Parser) -> None:
    add = _shared(parser, "1e-10", 10_000, "16,000 trials, as for its other linear algebra")
    add("--N", type=count, default=150, help="default: 150")
    add("--ensemble", nargs="+", default=["BE", "GOE", "GUE", "QUE"], help="default: BE GOE GUE QUE")


def _cg(parser: Parser) -> None:
    add = _shared(parser, "1e-10", 2000, "N = 500 and 16,000 trials")
    add("--N", type=count, help="default: 200")
    add("--M", type=count, nargs="+", help="columns of X; each is tested apart (default: N + 2 floor(sqrt N), and N)")
    add("--ensemble", nargs="+", default=["PBE", "LOE", "LUE"], help="default: PBE LOE LUE")
    add("--method", help="dense or tridiagonal (default: tridiagonal where it keeps the law)")


def _glass(parser: Parser) -> None:
    add = _shared(parser, "0.3, or 0.09 times the step for the change of energy", 4000, "N = 400 and 10,000 trials")
    add("--N", type=count, help="default: 75")
    add(
        "--couplings",
        nargs="+",
        default=["gaussian", "bernoulli", "uniform"],
        help="default: gaussian bernoulli uniform",
    )
    add("--step", type=float, nargs="+", default=[0.2], help="each is tested apart (default: 0.2)")
    add("--stop", default="gradient", help="halt on the gradient or the energy_change (default: gradient)")
    add("--fields", type=count, default=1, help="sub-fields of the stochastic version (default: 1)")
    add("--unit-variance", action="store_true", help="rescale the couplings to variance 1")
    add("--no-tangent-step", dest="tangent_step", action="store_false", help="step along the whole gradient")


def _mnist(parser: Parser) -> None:
    add = _shared(
        parser,
        "0.7 0.1 0.01 0.005, or for SGD 0.005 0.0025, and 0.03 0.01 0.005 on single images; less at steps below 0.02",
        1000,
        "5,000 trials",
    )
    add("--step", type=float, nargs="+", help="each is tested apart (default: 0.02, and 0.2 for batches of 10 or more)")
    add("--stop", help="halt on the cost, the gradient or the cost_change, each with its own eps (default: cost)")
    add("--batch-size", type=count, metavar="N", help="fewer than --samples is SGD (default: all)")
    add(
        "--data",
        default="full",
        help="full (downloaded once), sample, an npz file or a folder of IDX files (default: full)",
    )
    add("--samples", type=count, default=100, metavar="N", help="training images of a trial (default: 100)")
    add("--hidden", type=count, default=50, metavar="N", help="hidden units (default: 50)")


def _recovery(parser: Parser) -> None:
    add_model_flags(parser)
    add = parser.add_argument
    add("--N", type=float, nargs="+", default=[1e4, 1e8, 1e12], help="sizes (default: 1e4 1e8 1e12)")
    add("--level", type=float, default=0.5, help="the |m| that counts as recovery (default: 0.5)")
    add("--step", type=float, nargs="+", default=[0.1], help="default: 0.1")
    add("--momentum", type=float, nargs="+", default=[0.0, 0.5], metavar="BETA", help="default: 0 0.5")
    add("--temperature", type=float, nargs="+", default=[0.0], metavar="T", help="default: 0")
    add("--nesterov", action="store_true", help="take the gradient one momentum step ahead")
    add("--trials", type=count, default=1000, help="default: 1000")
    add("--seed", type=int, default=0, help="default: 0")
    add("--max-steps", type=count, metavar="N", help="count a run as unhalted after so many (default: up to 2000)")
    add("--tolerance", type=float, help="share of the force that a lazy run may drop; 0 is exact")
    add_worker_flags(parser)


def _timings(parser: Parser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="text with a column of times")
    add(
        "--column", help="its name, or its position from 1; name=200 is the one named 200 (default: the only candidate)"
    )
    add("--by", nargs="+", action="extend", metavar="COLUMN", help="make a sample of each group in these columns")
    add("--decimal", metavar="MARK", help="a point or a comma (default: what the numbers show)")


COMMANDS = [
    Command("qr", "halting times of the QR algorithm", QR, _qr, lambda x: halting.qr(x)),
    Command("cg", "halting times of conjugate gradients", CG, _cg, lambda x: halting.cg(x)),
    Command(
        "spin-glass", "halting times of descent on the 3-spin glass", GLASS, _glass, lambda x: halting.spin_glass(x)
    ),
    Command("mnist", "halting times of training on MNIST", MNIST, _mnist, lambda x: halting.mnist(x)),
    Command(
        "recovery",
        "times to recover a signal, beside their law",
        RECOVERY,
        _recovery,
        lambda x: halting_recovery.run(x),
    ),
    Command("timings", "compare measured times with the universal curves", TIMINGS, _timings, lambda x: timings.run(x)),
]
