import re
from pathlib import Path

import pytest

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
