"""The flags of ``python -m simulate``. The work is imported only once they have been read."""

from collections.abc import Sequence

from simulate.cli import halting_flags
from theory.cli.main import add_model_flags
from theory.runtime.io.command import Command, Parser, count, dispatch
from theory.runtime.jobs.flags import add_worker_flags
lazy from simulate.cli import phase_retrieval, spiked

DESCEND = """examples:
  python -m simulate descend --snr 2 --deltap 1 --N 200 --hessian
  python -m simulate descend --snr 2 --deltap 1 --N 1e10 --momentum 0.7 --nesterov --step 0.05
  python -m simulate descend --snr 2 --deltap 1 --batches persistent --fraction 0.25
  python -m simulate descend --snr 2 --deltap 1 --step "0.1 * min(1, (t + 1) / 10)" --temperature "exp(-t / 10)"
  python -m simulate descend --mixture 3:0.5 --signal 1:2 --m0 -0.5
  python -m simulate descend --alpha 4 --a0 1 --step 0.01 --steps 100 --N 1e4
  python -m simulate descend --alpha 3 --loss "log(1 + exp(-y*h))" --label "sign(z)" --batches fresh

--step, --temperature and --momentum take a number, or a formula in the number t of the step, from 0.
A formula may use + - * / ^, a if t < b else c, and exp log sqrt sin cos tanh abs min max pi.
--loss and --label may also use sign Heaviside erf erfc sinh cosh atan asinh."""
AMP = """example:
  python -m simulate amp --snr 2 --deltap 1 --N 300 --estimator ml"""
RETRIEVAL = """examples:
  python -m simulate phase-retrieval
  python -m simulate phase-retrieval --a0 0.01 --alpha 2 3 4 5 6 --N 128 256"""


def main(argv: Sequence[str] | None = None) -> int:
    commands = [
        Command(
            "descend",
            "run an optimizer at finite N, beside its exact theory",
            DESCEND,
            _descend_flags,
            lambda x: spiked.descend(x),
        ),
        Command("amp", "run AMP at finite N, beside state evolution", AMP, _amp_flags, lambda x: spiked.amp(x)),
        Command(
            "phase-retrieval",
            "descend on phase retrieval, against alpha",
            RETRIEVAL,
            _retrieval_flags,
            lambda x: phase_retrieval.run(x),
        ),
        *halting_flags.COMMANDS,
    ]
    return dispatch("simulate", "Descent algorithms at finite N.", commands, argv)


def overlap(text: str) -> float | None:
    return None if text == "uniform" else float(text)


def _trial_flags(parser: Parser, steps: int, trials: int) -> None:
    parser.add_argument("--steps", type=count, default=steps, help=f"default: {steps}")
    parser.add_argument("--trials", type=count, default=trials, help=f"default: {trials}")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    add_worker_flags(parser)


def _instance_flags(parser: Parser) -> None:
    add_model_flags(parser)
    add = parser.add_argument
    add("--N", type=float, default=200.0, help="size, such as 200 or 1e10 (default: 200)")
    add("--m0", type=overlap, default=0.3, help="signed overlap of the start, or the word uniform (default: 0.3)")
    add("--method", help="dense or lazy (default: the cheaper)")
    _trial_flags(parser, steps=50, trials=16)


def _descend_flags(parser: Parser) -> None:
    _instance_flags(parser)
    parser.add_argument("--tolerance", type=float, help="share of the force that a lazy run may drop; 0 is exact")
    add = parser.add_argument_group("instead, a single-index model").add_argument
    add("--alpha", type=float, help="samples per dimension; alone, it is phase retrieval with the plain loss")
    add("--a0", type=float, help="divide that loss by a0 + y^2")
    add("--loss", metavar="FORMULA", help="instead of that, any loss in h and y")
    add("--label", metavar="FORMULA", help="with --loss, the label y in z (default: z)")
    add("--samples", type=count, help="of the theory (default: up to 2097152)")
    add = parser.add_argument_group("optimizer").add_argument
    add("--step", help="a number, or a formula in the step number t (default: 0.1, or less for a stiff --alpha model)")
    add("--temperature", default="0", metavar="T", help="a number or such a formula (default: 0)")
    add("--momentum", metavar="BETA", help="a number below 1, or a formula such as 't/(t+3)' (default: 0)")
    add("--nesterov", action="store_true", help="take the gradient one momentum step ahead; needs --momentum")
    add("--constraint", default="tangent", help="tangent, plain or soft (default: tangent)")
    add("--stiffness", type=float, help="for --constraint soft (default: 10)")
    add("--batches", metavar="KIND", help="fresh, persistent, cyclic or reshuffled (default: all the data)")
    add("--fraction", type=float, help="for --batches: the share of the data in one (default: 0.25)")
    add("--keep", type=float, help="for --batches persistent: chance that an entry keeps its state (default: 0.8)")
    add("--no-check-step", dest="check_step", action="store_false", help="allow a step past the edge of stability")
    add = parser.add_argument_group("measurements").add_argument
    add("--response-from", type=int, metavar="STEP", help="the response to a force from this step on")
    add("--hessian", action="store_true", help="the spectrum at the end point")


def _amp_flags(parser: Parser) -> None:
    _instance_flags(parser)
    parser.add_argument("--estimator", default="bayes", help="bayes or ml (default: bayes)")


def _retrieval_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--N", type=count, nargs="+", default=[64, 128], help="sizes (default: 64 128)")
    add("--alpha", type=float, nargs="+", default=[2, 4, 6, 8, 10, 12, 14, 16], help="values of M/N (default: 2 to 16)")
    add("--a0", type=float, help="divide the loss by a0 + y^2 (default: the plain loss)")
    _trial_flags(parser, steps=4000, trials=8)
