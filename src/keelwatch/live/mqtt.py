"""A subscription to an MQTT broker."""

import os
from typing import Any
from urllib.parse import SplitResult, unquote

from keelwatch.errors import UsageError
from keelwatch.live.links import PATIENCE, Link
from keelwatch.support.extras import require

PASSWORD_VARIABLE = "KEELWATCH_MQTT_PASSWORD"
KEEPALIVE = 5
"""Seconds of silence after which either end asks whether the other is still there."""


def make_client(url: SplitResult) -> Any:
    """A client of paho's with the address's credentials, not yet connected."""
    paho = require("paho.mqtt.client", extra="mqtt", purpose="MQTT")
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    if url.scheme == "mqtts":
        client.tls_set()
    if url.username:
        client.username_pw_set(unquote(url.username), unquote(url.password or "") or os.getenv(PASSWORD_VARIABLE))
    return client


def broker_address(url: SplitResult) -> tuple[str, int]:
    """The host and port, with MQTT's usual ones where the address has none."""
    return url.hostname or "127.0.0.1", url.port or (8883 if url.scheme == "mqtts" else 1883)


class Mqtt(Link):
    """Subscribes to one topic filter, again after every reconnection."""

    def __init__(self, name: str, url: SplitResult, topic: str) -> None:
        super().__init__(name)
        self._client = client = make_client(url)
        levels = topic.split("/")
        if "#" in levels[:-1] or any(len(level) > 1 and {"#", "+"} & set(level) for level in levels):
            raise UsageError(f"{topic} is not an MQTT topic filter: + stands for a whole level, and # for the last.")
        self.ignored: set[str] = set()
        """The topics on which the watch itself publishes."""
        self._address, self._topic = broker_address(url), topic
        self._refusal: str | None = None
        client.on_connect, client.on_subscribe, client.on_message = self._connected, self._subscribed, self._received

    def _read(self) -> None:
        self._refusal = None
        self._client.connect(*self._address, keepalive=KEEPALIVE)
        while not self._closing.is_set():
            if self._client.loop(PATIENCE):  # an error code
                raise ConnectionError(self._refusal or "The connection to the broker was lost")
        self._client.disconnect()

    def _connected(self, client: Any, userdata: None, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._refusal = f"The broker refused the connection: {reason}"
        else:
            self.problem = None
            client.subscribe(self._topic, qos=1)

    def _subscribed(self, client: Any, userdata: None, number: int, reasons: list[Any], properties: Any) -> None:
        if reasons[0].is_failure:
            self.problem = f"The broker refused the subscription to {self._topic}. Check this user's right to read it"

    def _received(self, client: Any, userdata: None, message: Any) -> None:
        if message.topic not in self.ignored:
            self._put(message.payload, message.topic, bool(message.retain))
