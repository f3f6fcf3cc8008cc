"""What BlueOS and Cockpit ask of an extension, to list it and its widget."""

import json

from keelwatch import __version__
from keelwatch.live.board import Reply

_SERVICE = {
    "name": "Keelwatch",
    "description": "Finds leaks, failing thrusters and other faults, live and in each dive's log.",
    "icon": "mdi-heart-pulse",
    "company": "Keelwatch",
    "version": __version__,
    "webpage": "",
    "api": "",
    "new_page": False,
    # BlueOS then serves it at /extensionv2/keelwatch/, through its own proxy.
    "works_in_relative_paths": True,
    "extras": {"cockpit": "/cockpit.json"},
}
_WIDGET, _ICON = "/live/widget", "/icon.svg"
# Cockpit's older releases read keys in snake case, and its newer ones in camel case.
_COCKPIT = {
    "target_system": "Cockpit",
    "targetSystem": "Cockpit",
    "target_cockpit_api_version": "1.0.0",
    "targetCockpitApiVersion": "1.0.0",
    "widgets": [
        {
            "name": "Keelwatch",
            "iframe_url": _WIDGET,
            "iframeUrl": _WIDGET,
            "iframe_icon": _ICON,
            "iconUrl": _ICON,
            "useExtensionPathAsBaseUrl": True,
            "version": __version__,
        }
    ],
    "actions": [],
}
_DRAWING = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 48 48"><rect width="48" height="48" rx="10" fill="#0072b2"/>'
    '<path d="M6 25h10l4-12 7 23 4-11h11" fill="none" stroke="#fff" stroke-width="3" stroke-linejoin="round"/></svg>'
)


REPLIES = {
    "register_service": Reply(json.dumps(_SERVICE).encode(), {"Content-Type": "application/json"}),
    "cockpit.json": Reply(json.dumps(_COCKPIT).encode(), {"Content-Type": "application/json"}),
    "icon.svg": Reply(_DRAWING.encode(), {"Content-Type": "image/svg+xml"}),
}
"""By their path. BlueOS's proxy adds the header that lets Cockpit read them, and a browser would refuse a second."""
