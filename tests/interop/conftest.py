"""The pipeline, and databases that its connectors can reach."""

from collections.abc import Iterator

import pytest

from pipeline import Pipeline, free_port
from postgres import Server


@pytest.fixture(scope="session")
def pipeline(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Pipeline]:
    made = Pipeline(tmp_path_factory.mktemp("pipeline"))
    try:
        made.start()
        yield made
    finally:
        made.stop()


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    """Java's driver speaks only TCP."""
    made = Server(listen_addresses="127.0.0.1", port=free_port(), timezone="UTC")
    yield made
    made.destroy()
