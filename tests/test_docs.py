"""The manual is true: its snippets run, its links lead somewhere, and its generated page is current."""

import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import cbir
from tests import cli_reference
from tests.collection import ROOT

PAGES = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in ROOT.glob("docs/*.md")}
PAGES |= {
    name: (ROOT / name).read_text("utf-8") for name in ("README.md", "data/README.md", "indexer/network/README.md")
}


def snippets(page):
    """Blocks marked `bash` or `python` run. Those marked `shell` need a network, a server or real data."""
    return re.findall(r"^```(bash|python)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", sorted(filter(snippets, PAGES)))
def test_snippets_run_in_order(page, collection, tmp_path):
    for name in ("films", "films.csv", "new", "new.csv"):
        (tmp_path / name).symlink_to(collection.root / name)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "CBIR_DATA": "", "XDG_CACHE_HOME": str(tmp_path)}
    script = "".join(code for language, code in snippets(page) if language == "python")
    commands = [["bash", "-ec", code] for language, code in snippets(page) if language == "bash"]
    for command in [*commands, [sys.executable, "-c", script]]:
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_and_flags_exist(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", PAGES[page]):
        assert (ROOT / page).parent.joinpath(target).exists(), target
    helps = cli_reference.helps()
    for command, rest in re.findall(r"^(cbir [a-z]+)([^#|>\n]*)", PAGES[page], re.MULTILINE):
        assert all(flag in helps[command] for flag in re.findall(r"--[a-z-]+", rest)), command + rest


def test_the_command_reference_is_current():
    if f"typer=={version('typer')}\n" not in (ROOT / "constraints.txt").read_text():
        pytest.skip("another typer than the pinned one lays the help out differently")
    assert cli_reference.page() == PAGES["docs/cli.md"], "run make docs"


def test_every_command_has_an_example():
    assert [name for name, text in cli_reference.helps().items() if not re.search(rf"Example.*:\s+{name}", text)] == []


def test_every_public_name_loads_and_is_documented():
    assert [name for name in cbir.__all__ if getattr(cbir, name) and name not in PAGES["docs/library.md"]] == []
