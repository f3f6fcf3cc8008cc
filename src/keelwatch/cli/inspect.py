"""`keelwatch inspect`."""

from keelwatch.cli import options as shared
from keelwatch.cli.terminal import print_json, print_table, say
from keelwatch.words import count, duration


def command(
    logs: shared.Logs,
    as_json: shared.Json = False,
    rate: shared.Rate = None,
    time: shared.Time = None,
    time_unit: shared.TimeUnit = None,
    channels: shared.Channels = None,
) -> None:
    """Show each log's channels, rates, roles, gaps and notes."""
    from keelwatch.logs import find_logs, read
    from keelwatch.signals.roles import assign_roles
    from keelwatch.signals.survey import survey

    for path in find_logs(logs):
        log = read(path, rate=rate, time=time, time_unit=time_unit, channels=channels)
        surveys = survey([log])
        roles = assign_roles(surveys)
        rows = [
            {
                "name": s.name,
                "unit": s.unit,
                "rate": 1 / s.period,
                "role": roles[s.name][0],
                "why": roles[s.name][1],
            }
            for s in surveys
        ]
        if as_json:
            print_json({"log": log.name, "duration": log.duration, "channels": rows, "notes": log.notes})
            continue
        say(f": {count(len(rows), 'channel')}, {duration(log.duration)}", lead=log.name)
        cells = [(s.name, s.unit, f"{1 / s.period:.3g}", *roles[s.name]) for s in surveys]
        print_table(("Channel", "Unit", "Hz", "Role", "Why"), cells, right=("Hz",))
        for text in log.notes:
            say(f"note: {text}")
