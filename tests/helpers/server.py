"""A server on a free loopback port and its client, for the API and web page tests."""

import socket
import threading
import time
from contextlib import contextmanager

import requests

from nmt.server.lifecycle import create_server
from nmt.server.settings import ServerSettings


class ApiClient:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def request(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False  # ignore proxy environment variables
            return session.request(method, self.url + path, timeout=120, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.request("POST", path, json=json, **options)

    def translate(self, q, **fields):
        return self.post("/translate", {"q": q, **fields}).json()["translatedText"]

    def wait_for_queue_length(self, expected_length):
        wait_until(lambda: self.get("/health").json()["waiting"] == expected_length)


@contextmanager
def start_server(registry, **settings):
    """Serve `registry` on a thread with `ServerSettings(**settings)`, and yield an `ApiClient`."""
    server = create_server(registry, ServerSettings(**settings), is_local=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = ApiClient(listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield client
        finally:
            server.should_exit = True
            thread.join()


def wait_until(condition):
    """Poll `condition()` until it is true, or fail after a timeout of at least 60 s."""
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("Timed out after 60 s waiting for the condition.")
