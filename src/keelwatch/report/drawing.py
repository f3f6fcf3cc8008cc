"""The vehicle from above, with each thruster's state. It needs no library, so the live page can draw it too."""

import math
from collections.abc import Sequence
from html import escape

from keelwatch.checks.thrusters import ThrusterHealth
from keelwatch.report.style import INK, STATES
from keelwatch.report.wording import percent, thruster_state

_ACROSS, _ALONG = 70, 84
"""From the centre to the outermost thrusters, in the drawing's units."""
_FRAME = '<rect x="-52" y="-104" width="104" height="208" rx="26"/>'
_HULL = '<path d="M0-112C40-84 54-40 54 10V96q0 8-8 8H-46q-8 0-8-8V10C-54-40-40-84 0-112z"/>'


def vehicle_svg(thrusters: Sequence[ThrusterHealth]) -> str:
    """An `<svg>` element, bow up, that scales to its box; empty if there are no thrusters.

    It has no style sheet or script. Text and hull take the page's colour, so it suits dark pages too.
    """
    if not thrusters:
        return ""
    said = "; ".join(f"thruster {each.number} {thruster_state(each)}" for each in thrusters)
    outline = _FRAME if any(map(_is_vertical, thrusters)) else _HULL
    return (
        '<svg class="vehicle" xmlns="http://www.w3.org/2000/svg" viewBox="-156 -138 312 266" role="img" '
        f'aria-label="The vehicle from above: {escape(said)}" font-size="12" text-anchor="middle" fill="currentColor">'
        f'<g fill-opacity=".05" stroke="currentColor" stroke-opacity=".3" stroke-width="1.5">{outline}</g>'
        '<g opacity=".65"><path d="M-26-121l5-9 5 9z"/><text x="4" y="-121">Front</text></g>'
        f"{''.join(map(_thruster, thrusters))}</svg>"
    )


def _is_vertical(thruster: ThrusterHealth) -> bool:
    forward, right, down = thruster.direction
    return abs(down) > math.hypot(forward, right)


def _thruster(thruster: ThrusterHealth) -> str:
    """A disc if it is seen end on, and otherwise a duct that points the way it pushes."""
    x, y = _ACROSS * thruster.position[1], -_ALONG * thruster.position[0]
    turn = math.degrees(math.atan2(thruster.direction[1], thruster.direction[0]))
    duct = f'<path d="M0-23 13-13V14q0 4-4 4H-9q-4 0-4-4V-13z" transform="rotate({turn:.0f})"/>'
    shape = '<circle r="16"/>' if _is_vertical(thruster) else duct
    colour = STATES[thruster.state]
    paint, ink = f'fill="{colour}"', INK if thruster.state in ("weak", "suspect") else "white"
    if thruster.state == "unknown":
        paint, ink = f'fill="none" stroke="{colour}" stroke-width="1.5" stroke-dasharray="4 3"', "currentColor"
    return (
        f'<g data-thruster="{thruster.number}" data-state="{thruster.state}" transform="translate({x:.0f} {y:.0f})">'
        f"<title>Thruster {thruster.number} ({escape(thruster.name)}): {thruster_state(thruster)}</title>"
        f'<g {paint}>{shape}</g><text y="5" font-size="15" font-weight="700" fill="{ink}">{thruster.number}</text>'
        f"{_caption(thruster, x)}</g>"
    )


def _caption(thruster: ThrusterHealth, x: float) -> str:
    """The state in words on the outboard side, so that colour is never the only sign of it."""
    place = f'x="{-25 if x < 0 else 25}" text-anchor="{"end" if x < 0 else "start"}"'
    emphasis = 'opacity=".7"' if thruster.state in ("ok", "unknown") else 'font-weight="700"'
    lines = [thruster.state, *([] if thruster.share is None else [percent(thruster.share)])]
    heights = (4,) if len(lines) == 1 else (-3, 11)
    return "".join(f'<text {place} y="{y}" {emphasis}>{text}</text>' for y, text in zip(heights, lines, strict=True))
