"""What the SOURCE of `watch` may be. The text is only ever parsed: nothing is guessed, and nothing is run."""

import os
import re
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from keelwatch.errors import UsageError
from keelwatch.live.feeds import Feed, LinkFeed, Replay
from keelwatch.live.links import Link, Serial, StandardInput, Tcp, Udp
from keelwatch.live.parser import Parser
from keelwatch.logs import Source, read_with
from keelwatch.model.checker import Checker

_FORMS = (
    "udp://HOST:PORT, tcp://HOST:PORT, serial://DEVICE?baud=115200, mqtt://HOST:PORT/TOPIC, "
    "- for standard input, or a log to replay"
)
_SCHEMES = ("udp", "udpin", "tcp", "serial", "mqtt", "mqtts")
_USUAL_BAUD = 115_200


def open_feed(checker: Checker, source: Source, speed: float | None, delay: float) -> Feed:
    """The feed for an address, for `-`, or for a log. It does nothing until it is started."""
    if isinstance(source, str) and (live := _live_link(checker, source)):
        if speed is not None:
            raise UsageError(f"Only a replay has a speed, and {live[0].name} is live. Leave --speed out.")
        return LinkFeed(*live, delay)
    if isinstance(source, str | os.PathLike) and (Path(source).is_char_device() or Path(source).is_fifo()):
        raise UsageError(f"{source} is a device or a pipe. Write serial://{source}, or send it to standard input.")
    if speed is not None and not speed > 0:
        raise UsageError(f"The speed must be above 0, or inf for as fast as possible, not {speed}.")
    return Replay(read_with(source, checker.options), checker, speed or 1.0)


def _live_link(checker: Checker, source: str) -> tuple[Link, Parser] | None:
    if source == "-":
        from keelwatch.live.text import LineParser

        link: Link = StandardInput()
        return link, LineParser(checker, link.name)
    scheme, rest, name = _parts(source)
    if not scheme or os.path.exists(source):  # noqa: PTH110 (never raises)
        return None
    if scheme not in _SCHEMES:
        raise UsageError(f"{name} is no source that Keelwatch knows. Give {_FORMS}.")
    if scheme.startswith("mqtt"):
        from keelwatch.live.mqtt import Mqtt
        from keelwatch.live.text import MessageParser

        _, broker, topic = split_broker(source)
        link = Mqtt(name, broker, topic or "#")
        return link, MessageParser(checker, name)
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
    return link, MavlinkParser(checker, name)


def _parts(address: str) -> tuple[str, str, str]:
    """The scheme if there is one, the rest, and a name to show, which leaves out the user and the password."""
    match = re.fullmatch(r"([A-Za-z]{2,}):(?://)?(.*)", address.strip())
    scheme, rest = (match[1].lower(), match[2]) if match else ("", address)
    return scheme, rest, f"{scheme}://{rest.rpartition('@')[2]}".removeprefix("://")


def split_broker(address: str) -> tuple[str, SplitResult, str]:
    """The name to show, the broker and the topic of `mqtt://HOST:PORT/TOPIC`."""
    scheme, rest, name = _parts(address)
    if scheme not in ("mqtt", "mqtts"):
        raise UsageError(f"{name} is not an MQTT broker. Write it like mqtt://127.0.0.1:1883/keelwatch.")
    broker, _, topic = rest.partition("/")
    return name, _url(scheme, broker, name), unquote(topic)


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
