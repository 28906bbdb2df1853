"""The command ``python -m phase_diagrams``."""

from argparse import Namespace
from collections.abc import Sequence

from phase_diagrams.optimizers import KEYS, parsed
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.io.command import Parser, count
from theory.runtime.jobs.flags import add_worker_flags
lazy from phase_diagrams.calculation import Request
lazy from phase_diagrams.drawing import SIZE
lazy from phase_diagrams.finite_size import checked_budgets
lazy from theory.runtime.io.figures import bare_figure
lazy from theory.runtime.io.output import Outputs, warm_up
lazy from theory.runtime.jobs.workers import Workers

EXAMPLES = """examples:
  python -m phase_diagrams --p 3
  python -m phase_diagrams --N 1e4 1e8 --time 1e3
  python -m phase_diagrams --p 4 --no-dmft --temperature 1 0.5 --deltap 0.1 2 --out figures
  python -m phase_diagrams --optimizer step=0.05,fraction=0.25 --optimizer step=0.02,momentum=0.5,fraction=0.1"""


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="phase_diagrams",
        description="Draw the phase diagram of the spiked matrix-tensor model, and write it as PNG, PDF and CSV.",
        epilog=EXAMPLES,
    )
    parser.add_argument("--p", type=int, default=3, help="order of the tensor (default: 3)")
    parser.add_argument(
        "--temperature", type=float, nargs="+", default=[1.0], metavar="T", help="of the Langevin lines (default: 1)"
    )
    parser.add_argument(
        "--optimizer",
        action="append",
        default=[],
        metavar="KEY=VALUE,...",
        help=f"add the line of an optimizer; may be repeated. The keys are {', '.join(KEYS)}",
    )
    parser.add_argument("--deltap", type=float, nargs=2, metavar=("LO", "HI"), help="range (default: one that suits p)")
    parser.add_argument("--no-dmft", dest="dmft", action="store_false", help="draw the analytic lines only")
    parser.add_argument("--points", type=count, metavar="N", help="measured points to a line (default: 6)")
    parser.add_argument(
        "--slow-growth",
        type=float,
        nargs="?",
        const=1e4,
        metavar="TIME",
        help="also measure where m starts to grow as a power of t, at this time (1e4 if left out)",
    )
    parser.add_argument("--simulate", action="store_true", help="add what gradient descent recovers at finite N")
    parser.add_argument("--N", type=float, nargs="+", default=[], help="add the lines of recovery at these sizes")
    parser.add_argument("--time", type=float, help="for --N: the time allowed (default: 1000)")
    parser.add_argument("--probability", type=float, help="for --N: the chance of recovery (default: 0.5)")
    parser.add_output()
    add_worker_flags(parser)
    return parser.run(_draw, argv)


def _draw(arguments: Namespace) -> None:
    request = Request.checked(
        arguments.p,
        arguments.deltap,
        arguments.temperature,
        [parsed(text) for text in arguments.optimizer],
        arguments.dmft,
        arguments.points,
        arguments.slow_growth,
        arguments.simulate,
        checked_budgets(arguments.N, arguments.time, arguments.probability),
    )
    outputs = Outputs.checked(arguments.out, f"phase_diagram_p{request.p}")
    workers = Workers(n_jobs=arguments.jobs, store=arguments.store, progress=True)
    diagram = request.diagram(workers, prepare=warm_up)
    with files.together():
        diagram.to_csv(outputs.csv)
        figure = bare_figure(SIZE)
        diagram.plot(figure.add_subplot())
        outputs.save_figure(figure)
    print(diagram)
    print("Wrote", ", ".join(map(str, outputs)))
    if failed := [point for point in diagram.points if point.status == "failed"]:
        raise SolverError(f"{len(failed)} of the points failed, and have no value. {failed[0].note}")
