"""A Hugging Face Hub on loopback. Import the fixture: `from tests.readers.hub_mock import hub`."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.readers.model_files import GGUF, PROJECTOR, TINY, TINY_TENSORS, write_sharded

SAFETENSORS_REPOSITORY = "acme/Tiny-1M"  # TINY, in three shards
GGUF_REPOSITORY = "acme/Tiny-1M-GGUF"  # Tiny-1M-Q4_K_M.gguf, Tiny-1M-Q8_0.gguf and a projector
GATED_REPOSITORY = "acme/Gated-1M"  # opens to TOKEN
TOKEN = "hf_made_up"


class Request(NamedTuple):
    path: str
    headers: dict[str, str]


class Hub:
    """Like the real one, it pages its lists and redirects weights to a second server.

    `fault` is None, an HTTP status such as 429, "cut", "silent", "endless" or "no ranges".
    It applies to the requests whose path contains `faulty`.
    """

    def __init__(self):
        self.repositories, self.gated = {}, set()
        self.requests, self.sent_bytes = [], 0
        self.fault, self.faulty = None, ""
        self.page_size = 4
        self.closed = threading.Event()
        self._servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Handler) for _ in range(2)]
        self.endpoint, self.storage = (f"http://127.0.0.1:{server.server_port}" for server in self._servers)
        for server in self._servers:
            server.hub = self
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def add(self, repository, files):
        """`files` has bytes, or values for JSON, by their path."""
        self.repositories[repository.lower()] = {
            path: content if isinstance(content, bytes) else json.dumps(content).encode()
            for path, content in files.items()
        }

    def add_folder(self, repository, folder):
        files = filter(lambda path: path.is_file(), folder.rglob("*"))
        self.add(repository, {path.relative_to(folder).as_posix(): path.read_bytes() for path in files})

    def close(self):
        """From here on, there is no network."""
        self.closed.set()
        for server in self._servers:
            server.shutdown()
            server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.hub = self.server.hub
        self.hub.requests.append(Request(self.path, dict(self.headers)))
        self.fault = self.hub.fault if self.hub.faulty in self.path else None
        with suppress(ConnectionError):
            self._answer(urlsplit(self.path))

    def log_message(self, *_):
        pass

    def _answer(self, address):
        if self.fault == "silent":
            return self.hub.closed.wait()
        if isinstance(self.fault, int):
            return self._send(self.fault)
        route = r"/(api/models/|stored/)?(.+?)/(?:tree|resolve)/main/?(.*)"
        kind, repository, path = re.fullmatch(route, unquote(address.path)).groups()
        files = self.hub.repositories.get(repository.lower())
        if files is None:
            return self._send(401, {"X-Error-Code": "RepoNotFound"})
        if kind == "api/models/":
            return self._list(files, address)
        if not kind and repository in self.hub.gated and self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self._send(401, {"X-Error-Code": "GatedRepo"})
        if path not in files:
            return self._send(404, {"X-Error-Code": "EntryNotFound"})
        if not kind and not path.endswith(".json"):
            return self._send(302, {"Location": f"{self.hub.storage}/stored{address.path}"})
        if self.fault in ("no ranges", "endless"):
            return self._send(200, body=files[path])
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = {"Content-Range": f"bytes {first}-{last}/{len(files[path])}"}
        return self._send(206, part, files[path][first : last + 1])

    def _list(self, files, address):
        entries = [{"type": "file", "path": path, "size": len(content)} for path, content in files.items()]
        start = int(parse_qs(address.query).get("cursor", [0])[0])
        end = start + self.hub.page_size
        link = {"Link": f'<{self.hub.endpoint}{address.path}?recursive=true&cursor={end}>; rel="next"'}
        self._send(200, link if end < len(entries) else {}, json.dumps(entries[start:end]).encode())

    def _send(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        if self.fault != "endless":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.hub.sent_bytes += len(body)
        self.wfile.write(body[: len(body) // 2] if self.fault == "cut" else body)
        while self.fault == "endless" and not self.hub.closed.is_set():
            self.wfile.write(bytes(2**16))


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    from huggingface_hub import constants

    mock, folder = Hub(), tmp_path_factory.mktemp("repository")
    write_sharded(folder, TINY, TINY_TENSORS, 3)
    mock.add_folder(SAFETENSORS_REPOSITORY, folder)
    mock.add_folder(GATED_REPOSITORY, folder)
    mock.gated.add(GATED_REPOSITORY)
    ggufs = {
        "Tiny-1M-Q4_K_M.gguf": GGUF,
        "Tiny-1M-Q8_0.gguf": GGUF + bytes(100),
        "mmproj-F16.gguf": PROJECTOR,
    }
    mock.add(GGUF_REPOSITORY, ggufs)
    monkeypatch.setenv("HF_ENDPOINT", mock.endpoint)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_OIDC_RESOURCE"):
        monkeypatch.delenv(name, raising=False)
    # These are read from the environment only once, on import.
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(folder / "token"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", False)
    yield mock
    mock.close()
