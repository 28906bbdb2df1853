import errno
import itertools
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import theory
from phase_diagrams.cli import main as phase_diagrams
from simulate.cli.main import main as simulate
from theory.cli.main import main as theory_main
from theory.runtime.io import archive, files

leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
trees = st.recursive(
    leaves, lambda inner: st.lists(inner).map(tuple) | st.dictionaries(st.integers() | st.text(), inner)
)


@given(trees)
def test_settings_come_back_exactly(tmp_path_factory, tree):
    path = tmp_path_factory.getbasetemp() / "tree.npz"
    archive.save(path, tree)
    assert archive.load(path) == tree


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupted():
        with files.replacing(tmp_path / "run.npz") as file:
            file.write(b"half")
            raise KeyboardInterrupt

    archive.save(tmp_path / "run.npz", 1)
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [archive.load(path) for path in tmp_path.iterdir()] == [1]


def test_other_files_are_refused_with_their_name(tmp_path, monkeypatch):
    archive.save(tmp_path / "whole.npz", np.arange(1000.0))
    whole = (tmp_path / "whole.npz").read_bytes()
    for name, content in {
        "empty": b"",
        "text": b"t,m\n",
        "cut": whole[:-50],
        "flipped": whole[:999] + b"x" + whole[1000:],
    }.items():
        (tmp_path / f"{name}.npz").write_bytes(content)
    np.savez(tmp_path / "foreign.npz", x=[1])
    np.savez(tmp_path / "pickle.npz", header=np.array([print], dtype=object))
    for name in "empty", "text", "cut", "flipped", "foreign", "pickle":
        with pytest.raises(ValueError, match=f"{name}.npz"):
            theory.load(tmp_path / f"{name}.npz")
    monkeypatch.setattr(archive, "FORMAT", 0)
    with pytest.raises(ValueError, match="newer release"):
        theory.load(tmp_path / "whole.npz")


def flipped(whole, path, bits):
    for bit in bits:
        content = bytearray(whole)
        content[bit // 8] ^= 1 << bit % 8
        path.write_bytes(content)
        yield path


def test_a_bit_flipped_in_any_byte_is_refused(tmp_path):
    archive.save(tmp_path / "whole.npz", {"x": np.arange(3.0)})
    whole = (tmp_path / "whole.npz").read_bytes()
    for path in flipped(whole, tmp_path / "bad.npz", (8 * n + n % 8 for n in range(len(whole)))):
        with pytest.raises(ValueError, match=r"bad\.npz"):
            theory.load(path)


def test_a_flipped_bit_cannot_shorten_an_array_of_format_1(tmp_path):
    header = b'{"format": 1, "version": "0.2.0", "result": {"array": "x"}}'
    np.savez(tmp_path / "old.npz", x=np.arange(9000.0), header=np.frombuffer(header, np.uint8))
    assert theory.load(tmp_path / "old.npz").size == 9000
    (tmp_path / "old.npz").write_bytes((tmp_path / "old.npz").read_bytes().replace(b"(9000,)", b"(1000,)"))
    with pytest.raises(ValueError, match="damaged"):
        theory.load(tmp_path / "old.npz")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def failing(function, at, error):
    calls = itertools.count()

    def call(*args):
        if next(calls) == at:
            raise error
        return function(*args)

    return call


@pytest.mark.parametrize("error", [PermissionError(), KeyboardInterrupt()])
@pytest.mark.parametrize("at", range(5))
def test_a_failure_between_the_renames_brings_back_the_old_files(tmp_path, monkeypatch, at, error):
    def write(names, content):
        with files.together():
            for name in names:
                with files.replacing(tmp_path / name) as file:
                    file.write(content)

    def replace(source, target):
        moved(source, target)
        assert len({content for name, content in contents(tmp_path).items() if name in "abc"}) <= 1  # if killed here

    write("ac", b"old")
    moved = os.replace
    monkeypatch.setattr(os, "replace", failing(replace, at, error))
    with pytest.raises(type(error)):
        write("abc", b"new")
    assert contents(tmp_path) == dict.fromkeys("ac", b"old")
    write("abc", b"new")
    assert contents(tmp_path) == dict.fromkeys("abc", b"new")


def test_a_failed_file_stays_out_even_if_the_block_goes_on(tmp_path):
    with files.together(), pytest.raises(ZeroDivisionError), files.replacing(tmp_path / "a") as file:
        file.write(b"half" * (1 // 0))
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("main", "flags"),
    [
        (phase_diagrams, "--no-dmft"),
        (theory_main, "dmft --snr 2 --deltap 1 --t-max 1 --jobs 1"),
        (simulate, "amp --snr 2 --deltap 1 --N 10 --steps 2 --trials 2 --jobs 1"),
        (simulate, "cg --N 10 --trials 20 --jobs 1"),
        (simulate, "timings {folder}/times.txt"),
    ],
)
def test_a_command_that_runs_out_of_disk_leaves_the_earlier_files(tmp_path, monkeypatch, capsys, main, flags):
    def savefig(figure, file, format, **settings):
        file.write(b"half")
        if full and format == "pdf":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Figure, "savefig", savefig)
    (tmp_path / "times.txt").write_text("1\n2\n4\n")
    arguments, full = [*flags.format(folder=tmp_path).split(), "--out", str(tmp_path / "out")], False
    assert main(arguments) == 0
    for path in (tmp_path / "out").iterdir():
        path.write_bytes(b"earlier")
    before, full = contents(tmp_path / "out"), True
    assert (main(arguments), contents(tmp_path / "out")) == (1, before)
    assert "No space left" in capsys.readouterr().err


def test_numpy_times_come_back_as_times(tmp_path):
    times = np.datetime64("2020-01-02T03:04:05.000000006"), np.timedelta64(7, "ns")
    archive.save(tmp_path / "times.npz", times)
    assert repr(archive.load(tmp_path / "times.npz")) == repr(times)
