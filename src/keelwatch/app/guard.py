"""Who may read the app, and who may change the book."""

import ipaddress
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from keelwatch.live.page import is_loopback


class Refusal(NamedTuple):
    """An HTTP status, and the cause with its remedy."""

    status: int
    message: str


@dataclass(frozen=True)
class Guard:
    """Judges a request by its headers alone, so that an upload is refused before any of it is stored."""

    is_private: bool
    """The server listens on loopback."""
    hosts: frozenset[str]
    """Further names by which it is reached, in lower case. "*" stands for any."""
    token: str
    """What a change must carry. Empty if none is asked for."""

    def refusal(self, method: str, headers: Mapping[str, str]) -> Refusal | None:
        """Why a request may not go on, if it may not. The headers' names are in lower case."""
        host, port = _split(f"//{headers.get('host', '')}")
        if not self._answers_to(host):
            return Refusal(
                403, "Keelwatch does not answer to this name. Use its address, or give it --allow-host NAME."
            )
        if method in ("GET", "HEAD"):
            return None
        # A browser names the page that sends a change. Other programs name none, and no web site can drive them.
        if "origin" in headers and not self._is_own(headers["origin"], host, port):
            return Refusal(403, "Only Keelwatch's own pages may make changes. A proxy must pass the Host header on.")
        given = headers.get("authorization", "").encode()
        if self.token and not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
            return Refusal(401, "Changes need the token that Keelwatch gave when it started.")
        return None

    def _answers_to(self, host: str) -> bool:
        """A web site can point its own name at this server, and read it. No site has an address or a local name."""
        if is_loopback(host) or not self.hosts.isdisjoint((host, "*")):
            return True
        is_local = bool(host) and ("." not in host or host.endswith(".local") or _is_address(host))
        return is_local and not self.is_private

    def _is_own(self, origin: str, host: str, port: int | None) -> bool:
        sender, sender_port = _split(origin)
        is_port_hidden = port is None and not is_loopback(host)  # nginx's $host leaves it out
        return bool(sender) and sender == host and (sender_port == port or is_port_hidden)


def _split(url: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.port
    except ValueError:
        return "", None


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
