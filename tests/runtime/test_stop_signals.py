"""SIGTERM and SIGHUP stop a run as Ctrl-C does."""

import signal

import pytest

from shatter.runtime.stopping import STOP_SIGNALS, stopping


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_each_signal_makes_the_stop_due_and_its_handler_is_put_back(number):
    before = signal.getsignal(number)
    with stopping() as stop:
        signal.raise_signal(number)
        assert stop.due() and stop.interrupted
    assert signal.getsignal(number) == before


def test_only_a_second_ctrl_c_gives_up_the_report():
    with stopping():
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("handler", [signal.SIG_IGN, lambda *_: None])
def test_a_signal_that_the_caller_ignores_or_handles_is_left_to_it(handler):
    before = signal.signal(signal.SIGTERM, handler)
    try:
        with stopping() as stop:
            signal.raise_signal(signal.SIGTERM)
        assert not stop.due()
    finally:
        signal.signal(signal.SIGTERM, before)
