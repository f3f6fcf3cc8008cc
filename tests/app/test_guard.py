"""Who may read the app, and who may change the book."""

from urllib.parse import urlsplit

import pytest
from served import ask, upload

from keelwatch.app import Server
from keelwatch.app.guard import Guard
from keelwatch.errors import UsageError
from keelwatch.live.board import Board, Reply

PRIVATE, OPEN = Guard(True, frozenset(), ""), Guard(False, frozenset({"boat.example"}), "secret")


def status(guard, method="GET", **headers):
    refusal = guard.refusal(method, headers)
    return refusal.status if refusal else 200


@pytest.mark.parametrize(
    ("host", "private", "opened"),
    [
        ("127.0.0.1:8770", 200, 200),
        ("LOCALHOST", 200, 200),
        ("[::1]:8770", 200, 200),
        ("192.0.2.2", 403, 200),
        ("blueos.local", 403, 200),
        ("topside:8770", 403, 200),
        ("boat.example", 403, 200),
        ("other.example:8770", 403, 403),
        ("localhost.other.example", 403, 403),
        ("[", 403, 403),
        ("", 403, 403),
    ],
)
def test_it_answers_to_no_name_that_a_web_site_could_have(host, private, opened):
    assert (status(PRIVATE, host=host), status(OPEN, host=host)) == (private, opened)


@pytest.mark.parametrize("origin", ["http://other.example", "http://localhost:3000", "http://localhost", "null", ""])
def test_no_other_page_may_make_a_change(origin):
    assert status(PRIVATE, "POST", host="localhost:8770", origin=origin) == 403
    assert status(OPEN, "POST", host="localhost:8770", origin=origin, authorization="Bearer secret") == 403
    assert status(PRIVATE, "POST", host="localhost:8770", origin="http://localhost:8770") == 200


def test_a_proxy_may_leave_the_port_out_of_the_host():
    assert (
        status(OPEN, "POST", host="blueos.local", origin="http://blueos.local:81", authorization="Bearer secret") == 200
    )


@pytest.mark.parametrize("given", ["", "Bearer", "Bearer secre", "Bearer sécret", "secret"])
def test_only_the_token_will_do(given):
    assert status(OPEN, "POST", host="blueos.local", authorization=given) == 401


def test_a_token_is_made_wherever_others_can_reach_it(book):
    assert Server(book).token == ""
    tokens = {Server(book, **reach).token for reach in ({"host": "0.0.0.0"}, {"host": "::"}, {"hosts": ["a.example"]})}
    assert len(tokens) == 3 and min(map(len, tokens)) >= 16


def test_every_change_passes_the_guard(book, dives):
    cleared, before = [], book.path.read_bytes()
    with Server(book, port=0, token="secret", board=Board("link", lambda: cleared.append(1))) as server:
        assert urlsplit(server.url).hostname == "127.0.0.1"
        key = {"Authorization": "Bearer secret"}
        for path in ("logs?name=a.BIN", "changes/remove", "permission", "live/clear"):
            body = f"mission={book.rows()[0].id}"
            assert ask(server.url, path, body).status == 401
            assert ask(server.url, path, body, Origin="http://other.example", **key).status == 403
        for path in ("", "trends", "activity", "export?file=marks.csv", "live/status.json"):
            assert (ask(server.url, path).status, ask(server.url, path, Host="other.example").status) == (200, 403)
        assert ask(server.url, f"changes/remove?{body}").status == 405
        assert "secret" not in ask(server.url).text + ask(server.url, "activity").text
        assert (cleared, book.path.read_bytes()) == ([], before)
        assert (ask(server.url, "live/clear", "", **key).status, cleared) == (204, [1])
        assert upload(server.url, "again.BIN", dives[0].read_bytes(), **key)["state"] == "duplicate"


def test_it_takes_a_prefix_and_further_pages(book):
    replies = {"about.json": Reply(b"{}", {"Content-Type": "application/json"})}
    with Server(book, port=0, prefix="/boats/one/", replies=replies) as server:
        root = server.url.removesuffix("boats/one/")
        assert (ask(server.url, "about.json").text, ask(server.url).status, ask(root).status) == ("{}", 200, 404)
        assert ask(root, "boats/one").headers["Location"] == "./one/"


def test_a_port_in_use_is_named(server, book):
    with pytest.raises(UsageError, match=r"in use.*--listen"), Server(book, port=urlsplit(server.url).port):
        pass
