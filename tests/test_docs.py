"""Runs the Python blocks of every page: in order, in one namespace, in an empty folder."""

import re
import textwrap
from pathlib import Path

import pytest

import intsens

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^( *)```python\b.*\n((?:.*\n)*?)\1```", re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text(encoding="utf-8")
]


def run(page):
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python"), "a block isn't closed"
    for block in blocks:
        padding = "\n" * text.count("\n", 0, block.start(2))  # so a traceback gives the page's own lines
        exec(compile(padding + textwrap.dedent(block[2]), str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(page)


def test_a_wrong_example_fails_at_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 1\n```\n\n- Then:\n  ```python\n  assert x == 2\n  ```\n")
    with pytest.raises(AssertionError) as caught:
        run(page)
    assert caught.traceback[-1].path == page and caught.traceback[-1].lineno + 1 == 7


def test_the_reference_names_everything_public():
    words = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text(encoding="utf-8")))
    assert set(intsens.__all__) <= words


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+\.(?:md|png|json))[#)]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).is_file()] == []
