import csv
import math
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure

import phase_diagrams
from phase_diagrams import calculation
from phase_diagrams.cli import main
from phase_diagrams.optimizers import in_words, parsed
from theory import Batches, Optimizer

WORDS = {
    "step=0.1,fraction=0.25": Optimizer(0.1, batches=Batches("fresh", fraction=0.25)),
    "step=0.05,fraction=0.5,keep=0": Optimizer(0.05, batches=Batches("persistent", fraction=0.5, keep=0)),
    "step=1e-05,momentum=0.9,nesterov=true": Optimizer(1e-5, momentum=0.9, nesterov=True),
    "step=1,temperature=2,constraint=soft,stiffness=3": Optimizer(1, temperature=2, constraint="soft", stiffness=3),
    "step=0.1,batches=cyclic,fraction=0.25": Optimizer(0.1, batches=Batches("cyclic")),
}


@pytest.mark.parametrize("text", WORDS)
def test_an_optimizer_and_its_words_are_one_to_one(text):
    assert parsed(text) == WORDS[text]
    assert ",".join(in_words(WORDS[text])) == text


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("rate=0.1", "rate"),
        ("step", "KEY=VALUE"),
        ("step=0.1,step=0.2", "once"),
        ("step=fast", "step must"),
        ("nesterov", "needs a momentum"),
        ("batches=fresh,keep=0.5", "keep is only"),
        ("momentum=t/(t+3)", "changes with the step number"),
        ("step=5", "step is unstable"),
    ],
)
def test_a_bad_optimizer_gets_exit_code_2_and_its_cause(text, named, tmp_path, capsys):
    assert main(["--optimizer", text, "--no-dmft", "--deltap", "1", "2", "--jobs", "1", "--out", str(tmp_path)]) == 2
    assert named in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_csv_holds_each_line_its_gaps_and_its_measured_points(tmp_path, monkeypatch, capsys):
    def measure(p, deltap, *, temperature=None, optimizer=None):
        return SimpleNamespace(snr=optimizer.step if optimizer else 1.0, error=1e-3)

    monkeypatch.setattr(calculation, "measure_threshold", measure)
    flags = "--optimizer step=0.2 --optimizer step=0.01,momentum=0.9 --temperature 0 --points 3 --jobs 1 --out"
    assert main([*flags.split(), str(tmp_path)]) == 0
    assert "optimizer step=0.2 has gaps from deltap = 0.1 to 0.533" in capsys.readouterr().out
    with (tmp_path / "phase_diagram_p3.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["line", "method", "temperature", "deltap", "snr", "error", "note"]
    for name, step in ("optimizer step=0.2", 0.2), ("optimizer step=0.01 momentum=0.9", 0.01):
        on_line = [row for row in rows if row["line"] == name]
        assert [row["method"] for row in on_line].count("dmft") == 3
        for row in on_line:
            flow = 0.5 + math.sqrt(0.25 + 2 / float(row["deltap"]))
            stable = 2 * step * flow < 1
            assert ("unstable" in row["note"]) != stable
            expected = step if row["method"] == "dmft" else flow if stable else math.nan
            assert float(row["snr"]) == pytest.approx(expected, nan_ok=True)


def test_a_line_is_saved_drawn_and_hidden(tmp_path):
    sgd = Optimizer(0.1, batches=Batches("persistent", fraction=0.5, keep=1))  # without noise, for speed
    phase_diagrams.compute(deltap=(1, 2), temperature=0, optimizers=[sgd, sgd], dmft=False).save(tmp_path / "d.npz")
    diagram = phase_diagrams.load(tmp_path / "d.npz")
    assert diagram.optimizers == (sgd,)
    assert diagram.curve(sgd).snr[0] == pytest.approx(1 + math.sqrt(5))  # λ² = 2(λ + 2)
    (line,) = (x for x in diagram.plot(Figure().add_subplot()).lines if x.get_label().startswith("step=0.1, "))
    np.testing.assert_array_equal(line.get_ydata(), diagram.curve(sgd).snr)
    assert not any("step" in x.get_label() for x in diagram.plot(Figure().add_subplot(), without=[sgd]).lines)
    with pytest.raises(ValueError, match="has no line Optimizer"):
        diagram.curve(Optimizer())
    with pytest.raises(ValueError, match="optimizers must be a list"):
        phase_diagrams.compute(optimizers=sgd)
