"""A client for a test's own app, and simulated dives to give it."""

import json
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from waiting import TIMEOUT, wait_until

from keelwatch.simulate import rov
from keelwatch.simulate.export import write_log


class Answer(NamedTuple):
    status: int
    text: str
    headers: dict


def connect(url):
    return HTTPConnection(urlsplit(url).netloc, timeout=TIMEOUT)


def ask(url, path="", body=None, **headers):
    """A GET, or a POST if there is a body."""
    connection = connect(url)
    try:
        connection.request("GET" if body is None else "POST", urlsplit(url).path + path, body, headers)
        reply = connection.getresponse()
        return Answer(reply.status, reply.read().decode(errors="replace"), reply.headers)
    finally:
        connection.close()


def jobs(url):
    """Those that are over."""
    return [job for job in json.loads(ask(url, "activity").text)["jobs"] if job["state"] not in ("waiting", "running")]


def outcome(url, answer):
    assert answer.status == 202, answer.text
    return wait_until(lambda: next((job for job in jobs(url) if job["id"] == json.loads(answer.text)["id"]), None))


def upload(url, name, content, **headers):
    return outcome(url, ask(url, f"logs?{urlencode({'name': name})}", content, **headers))


def change(url, action, **form):
    return outcome(url, ask(url, f"changes/{action}", urlencode(form)))


def write_dive(path, **options):
    write_log(rov(**{"duration": 60} | options), path)
    return path
