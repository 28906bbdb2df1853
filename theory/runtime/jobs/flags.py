"""The flags of every command that repeats work. Importing this loads no NumPy."""

from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext

from theory.runtime.io.command import Parser, count
lazy from theory.runtime.jobs.cluster import cluster


def add_worker_flags(parser: Parser) -> None:
    parser.add_argument("--jobs", type=_jobs, default=-1, metavar="N", help="worker processes (default: -1, all)")
    parser.add_argument("--store", metavar="DIR", help="keep finished pieces here, and resume from them")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="send the work to the dask cluster at this address")
    parser.add_argument(
        "--wait",
        type=float,
        metavar="SECONDS",
        help="stop once the cluster has had no worker this long (default: 3600)",
    )
    parser.set_defaults(within=_on_scheduler)


def _jobs(text: str) -> int:
    return -1 if text == "-1" else count(text)


def _on_scheduler(arguments: Namespace) -> AbstractContextManager[None]:
    wait = {} if arguments.wait is None else {"wait": arguments.wait}
    if wait and arguments.scheduler is None:
        raise ValueError("--wait is for a cluster, so it needs --scheduler.")
    return nullcontext() if arguments.scheduler is None else cluster(arguments.scheduler, **wait)
