"""From what a form sent to the job that it asks for."""

import math
from urllib.parse import parse_qsl

from keelwatch.app.jobs import Job
from keelwatch.errors import UsageError
from keelwatch.logbook.marks import CONFIRM, checked_name


def job_of(action: str, body: bytes) -> Job:
    """`body` is URL-encoded. What can be refused without the book is refused at once."""
    form = dict(parse_qsl(body.decode(errors="replace")))
    match action, form:
        case "mark", {"mission": mission, "kind": kind}:
            name = checked_name(kind, form.get("fault" if kind == CONFIRM else "part", ""))
            return Job(action, "Mark", {"mission": mission, "kind": kind, "name": name, "note": form.get("note", "")})
        case "undo", {"mark": mark} if mark.isdecimal() and len(mark) < 19:
            return Job(action, "Undo", {"mark": int(mark)})
        case "remove", {"mission": mission}:
            return Job(action, "Remove", {"mission": mission})
        case "limit", {"indicator": indicator}:
            return Job(action, "Limit", {"indicator": indicator, "limit": _limit(form)})
    raise UsageError("The form is not complete. Reload the page, and fill it in again.")


def _limit(form: dict[str, str]) -> float | None:
    """In the indicator's unit, where the page shows it multiplied by `scale`. None if the field was left empty."""
    if not (text := form.get("limit", "").strip()):
        return None
    try:
        limit = float(text) / float(form.get("scale", 1))
    except ValueError, ZeroDivisionError:
        limit = math.nan
    if not math.isfinite(limit):
        raise UsageError(f"A limit is a number, such as 85, not {text!r}. Leave it empty for the default.")
    return limit
