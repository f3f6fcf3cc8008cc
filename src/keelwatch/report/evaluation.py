"""The evaluation page: methods side by side, and their confusion matrices."""

import os
from pathlib import Path

from keelwatch.evaluation import tables
from keelwatch.evaluation.comparison import Evaluation
from keelwatch.report.page import write_page


def write_evaluation(evaluation: Evaluation, path: str | os.PathLike[str]) -> Path:
    """Write the page. Its bars and matrices are plain HTML, so it is small enough to mail."""
    return write_page("evaluation.html", path, evaluation=evaluation, tables=tables)
