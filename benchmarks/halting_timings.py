"""The time and the peak memory of a whole process that reads a million measured times, in several layouts.

    python benchmarks/halting_timings.py

It needs a Unix system, which reports a child's peak memory.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from theory.runtime.io.tables import table

ROWS = 10**6
LAYOUTS = {  # the header, a row from its number and its time, and the column that groups the rows
    "one column": ("", lambda n, time: f"{time!r}", None),
    "time and word": ("", lambda n, time: f"{time:.2f} word{n}", None),
    "decimal commas": ("Wort;Zeit", lambda n, time: f"Wort {n};{time:.4f}".replace(".", ","), None),
    "twelve columns": ("trial,time" + ",x" * 10, lambda n, time: f"{n},{time:.6f}" + f",{n / 7:.5f}" * 10, None),
    "our own, by eps": ("label,eps,trial,time,accuracy", lambda n, time: f'"a, b",{n % 4},{n},{time:.1f},0.1', "eps"),
}


def cost(*arguments):
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as child:
        _, status, used = os.wait4(child.pid, 0)
    assert status == 0
    return f"{used.ru_utime + used.ru_stime:.1f}", round(
        used.ru_maxrss / 1e6 * (1 if sys.platform == "darwin" else 1024)
    )


def measured(folder, header, row, by):
    path, rng = Path(folder, "times.csv"), np.random.default_rng(0)
    with path.open("w") as file:  # a row at a time, since a child's peak starts from its parent's size
        print(header, file=file)
        file.writelines(row(n, rng.gumbel(5)) + "\n" for n in range(ROWS))
    reading = f"from simulate import halting; halting.read_timings({str(path)!r}, by={by!r})"
    command = ["-m", "simulate", "timings", path, "--out", folder, *(["--by", by] if by else [])]
    return round(path.stat().st_size / 1e6), *cost("-c", reading), *cost(*command)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rows = [(name, *measured(folder, *layout)) for name, layout in LAYOUTS.items()]
    print(table(("layout", "file, MB", "read_timings, CPU s", "MB", "command, CPU s", "MB"), rows))
