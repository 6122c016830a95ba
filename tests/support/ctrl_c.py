"""Pressing Ctrl-C during a run."""

import signal
import time

from shatter.runtime.stopping import current_stop


def press_ctrl_c():
    """The count runs on a thread, which must wait for the main one to take the signal."""
    signal.raise_signal(signal.SIGINT)
    while not current_stop().due():
        time.sleep(0.001)
