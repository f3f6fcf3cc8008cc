"""`keelwatch accept`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from keelwatch.cli import options as shared
from keelwatch.cli import training
from keelwatch.cli.terminal import VERDICT_STYLES, note, print_json, progress, say
from keelwatch.errors import UsageError
from keelwatch.support.words import count

_EXIT_CODES = {"fail": 1, "error": 2, "inconclusive": 3, "pass": 0}
_STYLES = VERDICT_STYLES | {"pass": VERDICT_STYLES["healthy"], "fail": VERDICT_STYLES["fault"], "error": "bold"}


@click.command("accept")
@click.argument("units", metavar="UNIT...", nargs=-1, required=True, type=Path)
@shared.repeatable("--good", metavar="PATH", says="Runs of good units: a log, folder or glob, or their model.")
@click.option("--limits", type=Path, metavar="FILE", help="Your own limits, as TOML.")
@click.option("--report", type=Path, metavar="PATH", help="Write an HTML file with a printable page for each unit.")
@click.option("--summary", type=Path, metavar="PATH", help="Write a row for each unit as CSV or Parquet.")
@shared.as_json
@shared.repeatable("--option", metavar="PART=NAME", says="Name a channel, as in vibration=ai0.")
@shared.repeatable("--command", "commands", metavar="GLOB", says="The throttle, if its name does not tell.")
@shared.repeatable("--ignore", metavar="GLOB", says="Leave a channel out.")
@shared.reading
def command(
    units: Sequence[Path],
    good: Sequence[str],
    limits: Path | None,
    report: Path | None,
    summary: Path | None,
    as_json: bool,
    option: Sequence[str],
    **arguments: Any,
) -> None:
    """Pass or fail thrusters from their runs in a test tank.

    Each UNIT is the log of one thruster, or a folder of them. Exits 0 pass, 1 fail, 2 error, 3 inconclusive.
    """
    from keelwatch.acceptance import accept
    from keelwatch.acceptance.unit import NUMBER_COLUMNS, TEXT_COLUMNS
    from keelwatch.examples import logs_at
    from keelwatch.logs import find_logs
    from keelwatch.support.files import PAGE, protect_inputs
    from keelwatch.support.tables import table_kind, write_table

    if report and summary and report.resolve() == summary.resolve():
        raise UsageError("--report and --summary would write the same file. Give each its own name.")
    logs, good_logs = find_logs(units), [log for place in good for log in logs_at(place)]
    for output, kind in (report, PAGE), (summary, table_kind([*TEXT_COLUMNS, *NUMBER_COLUMNS])):
        protect_inputs(output, [*logs, *good_logs, *filter(None, [limits])], kind)
    with progress() as update:
        reference = good_logs[0] if len(good_logs) == 1 else good_logs or None
        batch = accept(
            logs, good=reference, limits=limits, progress=update, **arguments | training.method_options(None, option)
        )
    for remark in batch.model.summary.notes if batch.model else ():
        note(remark)
    for unit in batch.units:
        if as_json:
            print_json(unit.to_dict())
        else:
            text = f"{unit.name}" + ("" if unit.verdict == "pass" else f": {unit.reason} {unit.hint}".rstrip())
            say(text, lead=f"{unit.verdict.upper():<13}", style=_STYLES[unit.verdict])
    tally = ", ".join(f"{number:,} {verdict}" for verdict, number in batch.counts.items())
    note(f"Judged {count(len(batch.units), 'unit')}: {tally}.")
    if report:
        note(f"Wrote {batch.report(report)}")
    if summary:
        write_table(batch.table(), summary)
        note(f"Wrote {summary}")
    sys.exit(_EXIT_CODES[next(iter(batch.counts))])
