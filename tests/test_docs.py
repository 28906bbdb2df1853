import re
import runpy
import sys
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_has_code_that_runs_and_links_that_lead_somewhere(page, python):
    text = page.read_text(encoding="utf-8")
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    for target in re.findall(r"\]\(([^)#:]+)[#)]", prose):
        assert (page.parent / target).exists(), target
    script = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    done = python("-c", "import matplotlib; matplotlib.use('Agg')\n" + script)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
def test_an_example_draws_its_figures(script, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script), "--quick"])
    runpy.run_path(str(script))
    pyplot.close("all")
    assert min(path.stat().st_size for path in tmp_path.glob(f"{script.stem}*.png")) > 10_000
    assert script.name in (ROOT / "examples" / "README.md").read_text(encoding="utf-8")
