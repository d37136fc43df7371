"""The manual stays true."""

import json
import re
import shlex

import pytest
import typer
from pydantic import BaseModel

from edgeclean import profile
from edgeclean.cli.main import app
from tests.helpers import ROOT, edgeclean

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.S))
    return [shlex.split(line, comments=True)[1:] for line in blocks.splitlines() if line.startswith("edgeclean ")]


def test_the_readmes_commands_run(tmp_path):
    """The demo and the bench are cut short."""
    shorter = {"demo": ["--seconds", "20"], "bench": ["--seconds", "1", "--no-paper", "--json"]}
    printed = {words[0]: edgeclean(*words, *shorter.get(words[0], []), cwd=tmp_path) for words in commands(PAGES[0])}
    assert re.search(r"(\d+) of \d+ pieces collected, \d+% of the energy saved", printed["demo"]).group(1) != "0"
    assert json.loads(printed["bench"])["leafy"]["frame"]["median_ms"] > 0 and (tmp_path / "report.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_option_and_link_exists(page):
    for words in commands(page):
        command = typer.main.get_command(app)
        while words and words[0] in getattr(command, "commands", {}):
            command = command.commands[words.pop(0)]
        assert command.name and {w for w in words if w.startswith("--")} <= {o for p in command.params for o in p.opts}
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists()


def test_every_key_of_the_profile_is_explained():
    manual = (ROOT / "docs/profile.md").read_text() + (ROOT / "docs/can.md").read_text()
    tables = [kind for kind in vars(profile).values() if isinstance(kind, type) and issubclass(kind, BaseModel)]
    assert [key for table in tables for key in table.model_fields if not re.search(rf"[`.\[]{key}\b", manual)] == []
