"""What the SOURCE of `watch` may be. The text is only ever parsed: nothing is guessed, and nothing is run."""

import os
import re
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from keelwatch.errors import UsageError
from keelwatch.live.feeds import Feed, LinkFeed, Parser, Replay
from keelwatch.live.links import Link, Serial, StandardInput, Tcp, Udp
from keelwatch.logs import Source, read_with
from keelwatch.model.model import Model

_FORMS = (
    "udp://HOST:PORT, tcp://HOST:PORT, serial://DEVICE?baud=115200, mqtt://HOST:PORT/TOPIC, "
    "- for standard input, or a log to replay"
)
_SCHEMES = ("udp", "udpin", "tcp", "serial", "mqtt", "mqtts")
_USUAL_BAUD = 115_200


def open_feed(model: Model, source: Source, speed: float | None, delay: float) -> Feed:
    """The feed for an address, for `-`, or for a log. It does nothing until it is started."""
    if isinstance(source, str) and (live := _live_link(model, source)):
        if speed is not None:
            raise UsageError(f"Only a replay has a speed, and {live[0].name} is live. Leave --speed out.")
        return LinkFeed(*live, delay)
    if isinstance(source, str | os.PathLike) and (Path(source).is_char_device() or Path(source).is_fifo()):
        raise UsageError(f"{source} is a device or a pipe. Write serial://{source}, or send it to standard input.")
    if speed is not None and not speed > 0:
        raise UsageError(f"The speed must be above 0, or inf for as fast as possible, not {speed}.")
    return Replay(read_with(source, model.options), model.layout, speed or 1.0)


def _live_link(model: Model, source: str) -> tuple[Link, Parser] | None:
    if source == "-":
        from keelwatch.live.text import LineParser

        link: Link = StandardInput()
        return link, LineParser(model.layout, model.options, link.name)
    match = re.fullmatch(r"([A-Za-z]{2,}):(?://)?(.*)", source.strip())
    if not match or os.path.exists(source):  # noqa: PTH110 (never raises)
        return None
    scheme, rest = match[1].lower(), match[2]
    # Whatever is shown or served leaves out the user name and the password.
    name = f"{scheme}://{rest.rpartition('@')[2]}"
    if scheme not in _SCHEMES:
        raise UsageError(f"{name} is no source that Keelwatch knows. Give {_FORMS}.")
    if scheme.startswith("mqtt"):
        from keelwatch.live.mqtt import Mqtt
        from keelwatch.live.text import MessageParser

        address, _, topic = rest.partition("/")
        link = Mqtt(name, _url(scheme, address, name), unquote(topic) or "#")
        return link, MessageParser(model.layout, model.options, name)
    from keelwatch.live.mavlink import MavlinkParser

    if scheme == "serial":
        device, _, query = rest.partition("?")
        settings = dict(parse_qsl(query, keep_blank_values=True))
        baud = settings.pop("baud", str(_USUAL_BAUD))
        if not device or settings or not re.fullmatch(r"[1-9][0-9]{1,7}", baud):
            raise UsageError(f"{name} is not a serial port. Write it like serial:///dev/ttyACM0?baud=115200.")
        link = Serial(name, device, int(baud))
    else:
        url = _url(scheme, rest, name)
        if not url.port:
            raise UsageError(f"{name} has no port. Write it like {scheme}://127.0.0.1:14770.")
        link = (Tcp if scheme == "tcp" else Udp)(name, url.hostname or "127.0.0.1", url.port)
    return link, MavlinkParser(model.layout, name, model.options.system)


def split_address(address: str) -> tuple[str, int]:
    """The host and port of `PORT` or `HOST:PORT`. Without a host, it is this computer alone."""
    url = _url("http", address if ":" in address else f":{address}", address)
    if url.port is None:
        raise UsageError(f"{address} has no port. Write it like 127.0.0.1:8765.")
    return url.hostname or "127.0.0.1", url.port


def _url(scheme: str, address: str, name: str) -> SplitResult:
    try:
        url = urlsplit(f"{scheme}://{address}")
        _ = url.port, (url.hostname or "").encode("idna")
    except ValueError as error:
        raise UsageError(f"{name} is not a host and a port from 1 to 65535. Write it like 127.0.0.1:14770.") from error
    return url
