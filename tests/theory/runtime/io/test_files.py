import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theory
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
