"""Write docs/cli.md from the commands' own help: `make docs`. A test checks that it is current."""

import typer.main

from cbir.cli import app
from tests.collection import ROOT

PAGE = ROOT / "docs/cli.md"


def helps():
    root = typer.main.get_command(app)
    context = root.make_context("cbir", [], resilient_parsing=True, terminal_width=100)
    found = {"cbir": root.get_help(context)}
    for name, command in root.commands.items():
        own = command.make_context(name, [], parent=context, resilient_parsing=True)
        found[f"cbir {name}"] = command.get_help(own)
    return found


def page():
    sections = (f"## {name}\n\n```text\n{text}\n```\n" for name, text in helps().items())
    return "\n".join(["# Command line\n", "Generated from `--help` by `make docs`.\n", *sections])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
