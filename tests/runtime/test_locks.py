"""The file lock, with `flock` and on a file system that has none."""

import errno
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from shatter.runtime import locks


@pytest.fixture(params=[None, errno.ENOSYS, errno.ENOLCK])
def lock(request, tmp_path, monkeypatch):
    def missing(*_):
        raise OSError(request.param, "no flock here")

    if request.param:
        monkeypatch.setattr("fcntl.flock", missing)
    monkeypatch.setattr(locks, "_LEASE_SECONDS", 0.5)
    return tmp_path / "lock"


def test_holders_take_turns_and_leave_nothing(lock):
    total = [0]

    def add(_):
        with locks.locked(lock):
            before = total[0]
            time.sleep(0.002)
            total[0] = before + 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(20)))
    assert total == [20]
    assert not list(lock.parent.iterdir())


@pytest.mark.parametrize("patience", [0, 0.6])
def test_a_live_holder_is_not_waited_for_for_ever(lock, patience):
    with locks.locked(lock), pytest.raises(TimeoutError), locks.locked(lock, patience):
        pass


def test_a_dead_holder_s_files_do_not_block(lock):
    lock.touch()
    lock.with_name("lock.lease").touch()
    with locks.locked(lock, patience=0), pytest.raises(TimeoutError), locks.locked(lock, patience=0):
        pass
