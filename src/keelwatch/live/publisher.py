"""Publishing a watch's status and events to an MQTT broker."""

import json
import time
from collections.abc import Sequence
from typing import Any, Self

from keelwatch.alarms.events import Event
from keelwatch.errors import UsageError
from keelwatch.live.feeds import Feed, LinkFeed
from keelwatch.live.mqtt import KEEPALIVE, Mqtt, broker_address, make_client
from keelwatch.live.sources import split_broker
from keelwatch.live.status import status_line
from keelwatch.live.update import Update

_MOST_WAITING = 1000
"""Events that are kept while the broker is away."""
_FAREWELL = 2.0
"""Seconds for which the last messages may take to leave."""


class Publisher:
    """Sends status lines to `TOPIC/status`, retained, and events to `TOPIC/events`. It never holds up the watch."""

    def __init__(self, address: str) -> None:
        self.name, url, topic = split_broker(address)
        self.topic = topic.rstrip("/") or "keelwatch"
        if {"#", "+"} & set(self.topic):
            raise UsageError(f"{self.name} has a wildcard in its topic. Write it like mqtt://127.0.0.1:1883/keelwatch.")
        self.problem: str | None = None
        """Why nothing reaches the broker, if that is known."""
        self._address, self._client = broker_address(url), make_client(url)
        self._status: str | None = None
        self._last_sent: Any = None

    def __enter__(self) -> Self:
        client = self._client
        # The broker says this for us if the process dies, so that a retained "healthy" cannot outlive it.
        will = Update("stale", "Keelwatch is not answering.").to_dict()
        client.will_set(f"{self.topic}/status", json.dumps(will), qos=1, retain=True)
        client.on_connect, client.on_connect_fail = self._connected, self._failed
        client.max_queued_messages_set(_MOST_WAITING)
        client.reconnect_delay_set(1, 5)
        client.connect_async(*self._address, keepalive=KEEPALIVE)
        client.loop_start()
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if failure is not None:
            self.send_status(Update("stale", "Keelwatch has stopped with an error.", last=True))
        deadline = time.monotonic() + _FAREWELL
        while not (self.problem or self._is_delivered()) and time.monotonic() < deadline:
            time.sleep(0.02)
        self._client.disconnect()
        self._client.loop_stop()

    def keep_out_of(self, feed: Feed) -> None:
        """A watch that subscribes to the same broker must not take its own words for the vehicle's."""
        if isinstance(feed, LinkFeed) and isinstance(feed.link, Mqtt):
            feed.link.ignored |= {f"{self.topic}/status", f"{self.topic}/events"}

    def send_events(self, events: Sequence[Event]) -> None:
        """Publish events. Those that cannot go now go when the broker is back."""
        for event in events:
            self._client.publish(f"{self.topic}/events", json.dumps(event.to_dict()), qos=1)

    def send_status(self, update: Update) -> None:
        """Publish a status line. One that cannot go now gives way to the next."""
        self._status, self._last_sent = json.dumps(status_line(update)), None
        self._publish_status()

    def _publish_status(self) -> None:
        if self._status and self._client.is_connected():
            self._last_sent = self._client.publish(f"{self.topic}/status", self._status, qos=1, retain=True)

    def _is_delivered(self) -> bool:
        return self._last_sent is not None and (self._last_sent.rc != 0 or self._last_sent.is_published())

    def _connected(self, client: Any, userdata: None, flags: Any, reason: Any, properties: Any) -> None:
        self.problem = f"{self.name} refused the connection: {reason}." if reason.is_failure else None
        self._publish_status()

    def _failed(self, client: Any, userdata: None) -> None:
        self.problem = f"Cannot reach {self.name}. Events are kept until it answers."
