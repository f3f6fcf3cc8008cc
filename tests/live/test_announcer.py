from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v20 import ardupilotmega as mavlink

import keelwatch
from keelwatch.alarms.events import most_urgent, worst_first
from keelwatch.live import Update
from keelwatch.live.announcer import Announcer
from keelwatch.live.memory import Remembered
from keelwatch.live.wording import status_text


def event(number, state, advice, brief, kind="anomaly"):
    return keelwatch.Event(number, state, number, 99, 2, ("x",), (), advice=advice, brief=brief, kind=kind)


def announced(news, seconds=100):
    """The time, severity and text of all that is sent, when `news` gives the events of each second."""

    def send(data):
        (message,) = mavlink.MAVLink(None).parse_buffer(data)
        assert (message.get_srcSystem(), message.get_srcComponent()) == (7, 193)
        sent.append((now, message.severity, message.text))
        return True

    announcer, sent, known = Announcer(SimpleNamespace(send=send), SimpleNamespace(autopilot=256 * 7 + 1)), [], {}
    for now in range(seconds):
        known |= {each.id: each for each in news.get(now, ())}
        ranked = worst_first(known.values())
        update = Update(
            "fault",
            "",
            advice=most_urgent(each.advice for each in ranked),
            event=next((each for each in ranked if each.state == "open"), None),
            events=tuple(news.get(now, ())),
            history=tuple(map(Remembered, ranked)),
        )
        announcer.tell(update, now)
    return sent


def test_texts_are_few_and_an_open_event_is_told_again():
    news = {0: [event(1, "closed", "continue", "a")], 1: [event(2, "open", "repair", "b")]}
    news |= {2: [event(3, "closed", "repair", "c")], 50: [event(2, "closed", "repair", "b")]}
    assert announced(news) == [
        (0, mavlink.MAV_SEVERITY_NOTICE, "Keelwatch: NOTICE: a"),
        (1, mavlink.MAV_SEVERITY_WARNING, "Keelwatch: REPAIR: b"),
        (6, mavlink.MAV_SEVERITY_WARNING, "Keelwatch: REPAIR: c"),
        (36, mavlink.MAV_SEVERITY_WARNING, "Keelwatch: REPAIR: b"),
        (50, mavlink.MAV_SEVERITY_INFO, "Keelwatch: ended: b"),
    ]


def test_a_leak_is_told_at_once_and_nothing_else_follows_it():
    news = {second: [event(second + 2, "open", "return", "Unusual roll")] for second in range(0, 100, 3)}
    news |= {1: [event(1, "open", "return", "Leak", "leak")], 10: [event(1, "closed", "return", "Leak", "leak")]}
    leak = mavlink.MAV_SEVERITY_CRITICAL, "Keelwatch: RETURN: Leak"
    assert announced(news)[1:] == [(1, *leak), (10, *leak), (40, *leak), (70, *leak)]


@given(st.text(min_size=1, max_size=70))
def test_a_text_fits_and_never_cuts_a_name(name):
    text = status_text("REPAIR", event(1, "open", "repair", f"Unusual {name}"))
    assert len(text.encode()) <= 50
    fits = len(f"REPAIR: Unusual {name}".encode()) <= 50
    assert text.endswith(f"REPAIR: Unusual {name if fits else 'readings'}")
