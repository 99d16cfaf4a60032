"""Interrupts, and a session that runs behind a live panel."""

import _thread
import asyncio
import threading

import pytest

from osdg_kit.llm.questions import Question
from osdg_kit.llm.session import Session, open_session
from tests.endpoint import limit, stall


def interrupt_when(condition):
    def watch():
        condition()
        _thread.interrupt_main()

    threading.Thread(target=watch, daemon=True).start()


@pytest.fixture
def stopped(monkeypatch):
    """Set once a session has been told to stop."""
    event, stop = threading.Event(), Session.stop
    monkeypatch.setattr(Session, "stop", lambda *args: (stop(*args), event.set()))
    return event


def test_an_interrupt_starts_no_call_and_keeps_those_in_flight(endpoint, ask, journal, stopped):
    endpoint.reply = lambda request: stopped.wait(60) and "YES"
    interrupt_when(lambda: endpoint.wait_for(4))
    with pytest.raises(KeyboardInterrupt) as raised:
        ask(endpoint.model(concurrency=4), range(100))
    (shown,) = raised.value._render_traceback_()
    assert shown.startswith("Interrupted, with 4 replies kept")
    assert len(journal()) == len(endpoint.requests) == 4


def test_a_second_interrupt_does_not_wait(endpoint, ask, monkeypatch):
    monkeypatch.setattr("osdg_kit.llm.progress.say", lambda message: interrupt_when(lambda: None))
    endpoint.queue(stall())
    interrupt_when(lambda: endpoint.wait_for(1))
    with pytest.raises(KeyboardInterrupt):
        ask(endpoint.model())
    assert ask(endpoint.model())[0].ok


def test_an_interrupt_ends_a_wait_for_a_rate_limit(endpoint, ask):
    endpoint.queue(limit(retry_after=290))
    interrupt_when(lambda: endpoint.wait_for(1))
    with pytest.raises(KeyboardInterrupt):
        ask(endpoint.model())
    assert len(endpoint.requests) == 1


def test_a_blocking_run_works_inside_a_running_loop(endpoint, ask):
    async def cell():
        return ask(endpoint.model())

    assert asyncio.run(cell())[0].ok


def test_a_panel_starts_pauses_and_goes_on_without_blocking(endpoint, out, stopped):
    endpoint.reply = lambda request: (request.number < 2 or stopped.wait(60)) and "YES"
    model = endpoint.model()

    async def five_turns(session):
        turns = [[{"role": "user", "content": f"Turn {n}"}] for n in range(5)]
        return [(await session.ask(Question(model, t, str, correction=""))).ok for t in turns]

    with open_session(out, {"game": "toy"}, (), [model]) as session:
        playing = session.submit(five_turns(session))
        endpoint.wait_for(3)
        session.stop()
        assert playing.result(60) == [True, True, True, False, False]
    with open_session(out, {"game": "toy"}, (), [model]) as session:
        assert session.submit(five_turns(session)).result(60) == [True] * 5
    assert len(endpoint.requests) == session.ledger.calls == 5
