"""Batching and queueing, with a translator that blocks or raises on specific inputs."""

import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nmt.demo import generate_pairs
from nmt.errors import NmtError
from nmt.server.registry import ModelRegistry
from tests.helpers.server import start_server

LINES = [source for source, _ in generate_pairs(16, 3)]


class BlockingSearchSpy:
    """Wraps `translator.search`: records each batch, and blocks on one that starts with `Block`."""

    def __init__(self, translator):
        self.batches, self.blocked, self.released = [], threading.Event(), threading.Event()
        self.search, translator.search = translator.search, self

    def __call__(self, lines, **options):
        self.batches.append(lines)
        if lines[0].startswith("Block"):
            self.blocked.set()
            assert self.released.wait(60)
        for line, error_type in ("Invalid", NmtError), ("Crash", KeyError):
            if line in lines:
                raise error_type(f"quoting {line}")
        return self.search(lines, **options)


@pytest.fixture
def registry(trained_run):
    return ModelRegistry([trained_run])


@pytest.fixture
def search_spy(registry):
    return BlockingSearchSpy(registry.find_model("translation", None))


@pytest.fixture
def client(registry, search_spy):
    with start_server(registry, max_queue_size=len(LINES)) as client:
        yield client
        search_spy.released.set()


@pytest.fixture
def send_requests(client, search_spy):
    """A function that posts each text from its own thread, and waits until it blocks or queues."""

    def send_requests(*texts):
        futures = []
        for text in texts:
            queue_length = client.get("/health").json()["waiting"]
            futures.append(pool.submit(client.post, "/translate", {"q": text}))
            if text.startswith("Block"):
                assert search_spy.blocked.wait(60)
            else:
                client.wait_for_queue_length(queue_length + 1)
        return futures

    with ThreadPoolExecutor(20) as pool:
        yield send_requests
        search_spy.released.set()


def test_queued_requests_share_batch_and_get_own_results(search_spy, send_requests):
    _, *futures = send_requests("Block", *LINES)
    search_spy.released.set()
    texts = [future.result().json()["translatedText"] for future in futures]
    assert texts == [search_spy.search([line])[0].text for line in LINES]
    assert search_spy.batches == [["Block"], LINES]


def test_failing_request_is_isolated_and_its_text_is_not_logged(
    search_spy, send_requests, capsys, monkeypatch
):
    log_messages = []
    monkeypatch.setattr(
        "logging.StreamHandler.emit", lambda _, record: log_messages.append(record.getMessage())
    )
    futures = send_requests("Block", LINES[0], "Invalid", LINES[1], "Crash", LINES[2])
    search_spy.released.set()
    assert [future.result().status_code for future in futures] == [200, 200, 400, 200, 500, 200]
    assert "failed with KeyError" in "".join(log_messages)
    assert "Crash" not in "".join([*log_messages, *capsys.readouterr(), futures[4].result().text])


def test_full_queue_returns_503_and_recovers(client, search_spy, send_requests):
    futures = send_requests("Block", *LINES)
    response = client.post("/translate", {"q": "One more"})
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    search_spy.released.set()
    assert all(future.result().ok for future in futures)
    assert client.post("/translate", {"q": "One more"}).ok


def test_large_request_blocks_only_large_requests(client, send_requests):
    large_request, _ = send_requests("Block\n" * 300, "Next\n" * 300)
    assert client.post("/translate", {"q": "Third\n" * 300}).status_code == 503
    assert client.post("/translate", {"q": LINES[0]}).ok
    assert not large_request.done()


def test_client_disconnect_removes_job_from_queue(client, search_spy, send_requests):
    connections = [http.client.HTTPConnection("127.0.0.1", client.port) for _ in range(2)]
    headers = {"Content-Type": "application/json"}
    connections[0].request("POST", "/translate", json.dumps({"q": "Block"}), headers)
    assert search_spy.blocked.wait(60)
    connections[1].request("POST", "/translate", json.dumps({"q": "Canceled"}), headers)
    client.wait_for_queue_length(1)
    for connection in connections:
        connection.close()
    client.wait_for_queue_length(0)
    (future,) = send_requests(LINES[0])
    search_spy.released.set()
    assert future.result().ok
    assert search_spy.batches == [["Block"], [LINES[0]]]
