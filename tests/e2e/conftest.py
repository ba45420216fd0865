import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from postgres import Database, Server
from program import Background, wait_until
from subscriptions import Subscription
from terminal import Terminal


def pytest_configure():
    """A run in the background inherits these as ignored, and so would every program that a test signals."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def pytest_collection_modifyitems(config, items):
    """The tests in long.txt run only with LONG_TESTS set, as in "make check-all"."""
    starts = tuple((Path(__file__).parent / "long.txt").read_text().splitlines())
    if not os.environ.get("LONG_TESTS"):
        config.hook.pytest_deselected(items=[item for item in items if item.name.startswith(starts)])
        items[:] = [item for item in items if not item.name.startswith(starts)]


@pytest.fixture(scope="session")
def server():
    shared = Server()
    yield shared
    shared.destroy()


@pytest.fixture
def new_server():
    """Starts servers that a test may configure, stop and break."""
    with contextlib.ExitStack() as stack:
        def start(**settings):
            own = Server(**settings)
            stack.callback(own.destroy)
            return own
        yield start


@pytest.fixture
def db(server):
    """An empty database on the shared server. Its slots, and other databases made in the test, go with it."""
    admin = Database(server, "postgres")
    older = admin.sql("SELECT datname FROM pg_database")
    admin.connection.close()
    yield server.create_database()

    def slots_are_gone():
        admin.sql("SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE active")
        with contextlib.suppress(Exception):
            admin.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active")
        return not admin.sql("SELECT FROM pg_replication_slots")
    wait_until(slots_are_gone)
    # Files that have not reached the disk yet are much quicker to remove.
    unsubscribed = "SELECT datname FROM pg_database WHERE oid NOT IN (SELECT subdbid FROM pg_subscription)"
    for name, in set(admin.sql(unsubscribed)) - set(older):
        admin.sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def subscribers():
    """SUBSCRIBER_BINDIR gives them another version than their publishers'."""
    shared = Server(os.environ.get("SUBSCRIBER_BINDIR"), wal_retrieve_retry_interval="200ms",
                    max_logical_replication_workers=8, max_worker_processes=12)
    yield shared
    shared.destroy()


@pytest.fixture
def subscribe(db, subscribers):
    """Makes subscriptions to `db` that go when the test ends."""
    with contextlib.ExitStack() as stack:
        def make(*arguments, **options):
            made = Subscription(db, subscribers, *arguments, **options)
            stack.callback(made.drop)
            return made
        yield make


@pytest.fixture
def background(tmp_path):
    """Starts cdcscope commands that are killed when the test ends."""
    started = []

    def start(*arguments, **options):
        started.append(Background(tmp_path / f"background{len(started)}", arguments, **options))
        return started[-1]
    yield start
    for command in started:
        command.kill()
        assert "Sanitizer" not in command.stderr() and "runtime error" not in command.stderr()


@pytest.fixture
def viewer():
    """Opens cdcscope in a terminal. If it still runs when the test ends, it must quit cleanly."""
    opened = []
    with contextlib.ExitStack() as stack:
        def start(*arguments, **options):
            terminal = Terminal(arguments, **options)
            stack.callback(terminal.close)
            opened.append(terminal)
            return terminal
        yield start
        for terminal in opened:
            if not re.search(r"status=\d", terminal.screen()):
                terminal.quit()
            assert "status=99" not in terminal.screen(), terminal.screen()
