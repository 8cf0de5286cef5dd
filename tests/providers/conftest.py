import pytest

from tests.support.wire_server import WireServer


@pytest.fixture
def server(env, configure):
    server = WireServer()
    configure("[limits]\nretries = 1\nretry_wait_seconds = 0.01\n" + server.providers())
    yield server
    server.close()
    assert not server.faults
