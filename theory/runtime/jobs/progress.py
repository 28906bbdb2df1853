"""Progress on stderr: a bar on a terminal, and a plain line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from tqdm import tqdm

LOG_INTERVAL = 30.0  # seconds


@contextmanager
def reporting(label: str, enabled: bool) -> Iterator[Callable[[float, str], None]]:
    """Yields a function that takes the fraction done and a few words on where the work stands."""
    if enabled and sys.stderr.isatty():
        with tqdm(total=1.0, desc=label, bar_format="{l_bar}{bar}| {elapsed}{postfix}", leave=False) as bar:

            def draw(fraction: float, words: str) -> None:
                bar.n = min(fraction, 1.0)
                bar.set_postfix_str(words)

            yield draw
        return

    last = time.monotonic()

    def log(fraction: float, words: str) -> None:
        nonlocal last
        if enabled and (fraction >= 1 or time.monotonic() - last >= LOG_INTERVAL):
            last = time.monotonic()
            print(f"{label}: {fraction:.0%}, {words}", file=sys.stderr, flush=True)

    yield log
