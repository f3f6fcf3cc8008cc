"""Each page's `sh` and `python` blocks run in order, in an empty folder. `console` blocks need a vehicle or long."""

import doctest
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import keelwatch
from keelwatch import limits
from keelwatch.cli import COMMANDS, app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE = Path(keelwatch.__file__).parent


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```$", text(page), re.MULTILINE | re.DOTALL)


def commands():
    for name in COMMANDS:
        command = app.get_command(None, name)
        yield from (
            [((name, sub), leaf) for sub, leaf in getattr(command, "commands", {}).items()] or [((name,), command)]
        )


OPTIONS = {
    path: {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    for path, command in commands()
}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    if "gan-lenet" in page.name:
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True, timeout=300, check=False)
            assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_commands_exist(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", text(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    for words in map(str.split, re.findall(r"^\$ \S*keelwatch ([^#|]*?)$", text(page), re.MULTILINE)):
        known = OPTIONS[tuple(words[: 1 + (words[0] == "simulate")])]
        assert {word for word in words if word.startswith("--")} <= known


def test_the_reference_has_every_option_name_and_limit():
    options = {name for names in OPTIONS.values() for name in names if name.startswith("--")} - {"--peers"}
    assert options - set(re.findall(r"--[\w-]+", text(ROOT / "docs/command-line.md"))) == set()
    assert [name for name in keelwatch.__all__ if f"`{name}" not in text(ROOT / "docs/python.md")] == []
    assert [name for name in vars(limits) if name.isupper() and name not in text(ROOT / "docs/limits.md")] == []


@pytest.mark.parametrize(
    "path", [path.relative_to(SOURCE.parent) for path in sorted(SOURCE.rglob("*.py")) if ">>> " in text(path)], ids=str
)
def test_the_docstrings_examples_run(path):
    failed, tried = doctest.testmod(import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__")))
    assert (failed, tried > 0) == (0, True)
