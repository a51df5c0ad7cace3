"""Results as a notebook's output."""

from dataclasses import replace

from cbir.errors import CbirError
from cbir.evaluation.evaluation import Evaluation
from cbir.query.results import Result
from cbir.report.evaluations import shown
from cbir.report.portraits import Album
from cbir.report.rendering import environment


def to_html(result: Result | Evaluation) -> str:
    """What a notebook shows of it."""
    template = environment().get_template("notebook.html")
    if isinstance(result, Evaluation):
        return template.render(shown(result), medium="notebook")
    try:
        return template.render(result=result, album=Album(), medium="notebook")
    except CbirError:  # the index is gone, and with it the pictures
        views = tuple(replace(view, evidence=None) for view in result.views)
        return template.render(result=replace(result, views=views, evidence=None), album=Album(), medium="notebook")
