"""Displays in a real JupyterLab."""

import os
import pickle
import subprocess
import sys

import httpx
import nbformat
import pytest
from playwright.sync_api import expect

import cbir

SHOWN = "(images) => images.filter((one) => one.checkVisibility() && one.naturalWidth > 0 && one.width > 50).length"


@pytest.fixture
def lab(tmp_path):
    """Its address, for the notebooks in `tmp_path`."""
    environment = os.environ | {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    options += ["--LabApp.news_url=", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    options += ["--LabApp.extension_manager=readonly", "--IdentityProvider.token=secret"]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.split()[-1] for line in process.stderr if "http://127.0.0.1" in line).split("/lab")[0]
        finally:
            process.terminate()
            process.communicate()


def test_results_and_evaluations_show_trusted_or_not_and_serve_starts(lab, blank, index, phantoms, tmp_path):
    evaluation = cbir.evaluate(phantoms.images, phantoms.labels, folds=2, repeats=1, k=5, jobs=1)
    (tmp_path / "evaluation.pickle").write_bytes(pickle.dumps(evaluation))
    sources = [
        f"import cbir\nindex = cbir.Index.open({str(index.path)!r})\nindex.query({str(phantoms.new[0])!r})",
        "import pickle\npickle.load(open('evaluation.pickle', 'rb'))",
        "cbir.serve(index, port=0)",
    ]
    cells = list(map(nbformat.v4.new_code_cell, sources))
    for cell, shown in zip(cells, (index.query(phantoms.new[0]), evaluation), strict=False):
        cell.outputs = [nbformat.v4.new_output("display_data", {"text/html": shown._repr_html_()})]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "a.ipynb")
    blank.set_viewport_size({"width": 1400, "height": 4000})
    blank.goto(f"{lab}/lab/tree/a.ipynb?token=secret")

    expect(blank.locator(".cbir .tiles")).to_contain_text(f"{evaluation.accuracy.value:.1%}")
    assert blank.locator(".cbir svg").count() == 0  # not trusted
    assert blank.locator(".nearest img, .query img").evaluate_all(SHOWN) == 11
    blank.wait_for_function("jupyterapp.shell.currentWidget.sessionContext.session?.kernel?.status === 'idle'")
    blank.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    link = blank.get_by_role("link", name="Open the viewer").get_attribute("href")
    expect(blank.locator(".cbir .chart").first).to_be_visible()
    expect(blank.locator(".chances dt").first).to_have_css("float", "none")
    first, second = (blank.locator(".nearest .card").nth(place).bounding_box() for place in (0, 1))
    assert first["y"] == second["y"] and first["height"] < 2.6 * first["width"]
    assert httpx.get(link, trust_env=False, timeout=60).is_success
