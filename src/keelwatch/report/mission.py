"""The report of one mission."""

import os
from pathlib import Path

from keelwatch.files import protect_inputs
from keelwatch.report.page import write_page
from keelwatch.report.pictures import method_pictures
from keelwatch.result import Result


def write_report(result: Result, path: str | os.PathLike[str]) -> Path:
    """Write the report as one HTML file that needs no network."""
    protect_inputs(path, result.log.paths)
    return write_page("mission.html", path, result=result, pictures=method_pictures(result))
