"""Requests to the Hugging Face Hub about one repository, each bounded in time and in size.

The session and the token are huggingface_hub's. Its higher calls are not used: they read answers of any size,
write to the user's cache, and tell the server which other programs are running.
"""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from urllib.parse import quote

import httpx2
import msgspec
from huggingface_hub import constants, get_session, get_token
from huggingface_hub.errors import OfflineModeIsEnabled, OIDCError

from kvgui import __version__
from kvgui.readers.files import as_name

DEFAULT_ENDPOINT = "https://huggingface.co"
SILENCE_SECONDS = 15.0
MAX_RECEIVED_BYTES = 2**30  # in one look-up
MAX_PAGE_BYTES = 8 * 2**20
MAX_PAGES = 100
MAX_REDIRECTS = 5


class HubError(Exception):
    """Not an `InputError`, which a reader might put down to one damaged file and carry on."""


class _Entry(msgspec.Struct):
    type: str
    path: str
    size: int = 0


class Connection:
    def __init__(self, repository: str, stopped: threading.Event) -> None:
        self._repository, self._stopped = repository, stopped
        self._endpoint = (os.environ.get("HF_ENDPOINT") or DEFAULT_ENDPOINT).rstrip("/")
        self._headers = {"User-Agent": f"kvgui/{__version__}", "Accept-Encoding": "identity"}
        if token := _token():
            self._headers["Authorization"] = f"Bearer {token}"
        self._received_bytes = 0
        self._counting = threading.Lock()

    def list_files(self) -> dict[str, int]:
        """Each file's size in bytes, by its path."""
        address = f"{self._endpoint}/api/models/{self._repository}/tree/main?recursive=true"
        sizes: dict[str, int] = {}
        for _ in range(MAX_PAGES):
            with self._get(address, {}) as response:
                page = self._body(response, MAX_PAGE_BYTES + 1)
            if len(page) > MAX_PAGE_BYTES:
                break
            try:
                entries = msgspec.json.decode(page, type=list[_Entry])
            except (ValueError, RecursionError) as error:
                raise HubError(
                    f"The answer about {self._repository} is not a list of files;"
                    " check HF_ENDPOINT and any proxy."
                ) from error
            sizes |= {entry.path: max(entry.size, 0) for entry in entries if entry.type == "file"}
            if not (following := response.links.get("next")):
                return sizes
            # Only the link's cursor is taken, so that the token goes to no other host.
            address = f"{address.partition('?')[0]}?{following['url'].partition('?')[2]}"
        raise HubError(f"The list of files in {self._repository} is too long to read.")

    def read_range(self, path: str, start: int, end: int) -> bytes:
        address = f"{self._endpoint}/{self._repository}/resolve/main/{quote(path)}"
        with self._get(address, {"Range": f"bytes={start}-{end - 1}"}, path) as response:
            # A server that knows no ranges sends the file from its start, and is cut off at `end`.
            sent = re.match(r"bytes ([0-9]{1,18})-", response.headers.get("Content-Range", ""))
            first = int(sent[1]) if sent else 0
            if first > start:
                raise HubError(f"Hugging Face sent the wrong part of {as_name(path)}; try again.")
            content = self._body(response, end - first)[start - first :]
        if len(content) < end - start:
            raise self._cut()
        return content

    @contextmanager
    def _get(self, address: str, headers: dict[str, str], path: str = "") -> Iterator[httpx2.Response]:
        try:
            with closing(self._followed(address, headers)) as response:
                if not response.is_success:
                    raise HubError(self._refusal(response, path))
                yield response
        except OfflineModeIsEnabled as error:
            raise HubError(
                f"{self._repository} was not looked up, as HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set."
            ) from error
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, ValueError, ImportError) as error:
            raise HubError("HF_ENDPOINT or the proxy is not an address that kvgui can use.") from error
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, OSError) as error:
            if "certificate" in str(error).lower():
                raise HubError(
                    "Hugging Face’s certificate is not trusted; behind a proxy, set SSL_CERT_FILE."
                ) from error
            raise HubError("Hugging Face cannot be reached; check the network connection.") from error
        except httpx2.TimeoutException as error:
            raise HubError(
                f"Hugging Face sent nothing for {SILENCE_SECONDS:g} seconds; try again."
            ) from error
        except httpx2.HTTPError as error:
            raise self._cut() from error

    def _followed(self, address: str, headers: dict[str, str]) -> httpx2.Response:
        """The session would follow redirects itself, but read the whole body of each."""
        session = get_session()
        request = session.build_request(
            "GET", address, headers=self._headers | headers, timeout=SILENCE_SECONDS
        )
        for _ in range(MAX_REDIRECTS + 1):
            self._count(0)
            response = session.send(request, stream=True, follow_redirects=False)
            if not response.next_request:
                return response
            response.close()
            request = response.next_request  # without the token, if it goes to another host
        raise HubError(f"Hugging Face redirects the request for {self._repository} without end.")

    def _body(self, response: httpx2.Response, limit_bytes: int) -> bytes:
        content = bytearray()
        for chunk in response.iter_raw():
            self._count(len(chunk))
            content += chunk
            if len(content) > limit_bytes:
                break
        return bytes(content[:limit_bytes])

    def _count(self, size_bytes: int) -> None:
        if self._stopped.is_set():
            raise HubError("The look-up was stopped.")
        with self._counting:
            self._received_bytes += size_bytes
        if self._received_bytes > MAX_RECEIVED_BYTES:
            raise HubError(
                f"The headers of {self._repository} exceed the limit of {MAX_RECEIVED_BYTES // 2**20:,} MiB."
            )

    def _refusal(self, response: httpx2.Response, path: str) -> str:
        status, code = response.status_code, response.headers.get("X-Error-Code")
        has_token = "Authorization" in self._headers
        if code == "GatedRepo":
            remedy = "with the account that your token belongs to" if has_token else "and set HF_TOKEN"
            return f"{self._repository} is gated; ask for access on its Hugging Face page {remedy}."
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            remedy = "" if has_token else ", or set HF_TOKEN"
            return f"Hugging Face is limiting the rate of requests; try again in a few minutes{remedy}."
        if status == HTTPStatus.NOT_FOUND and path:
            return f"{as_name(path)} is missing from {self._repository}."
        if status == HTTPStatus.UNAUTHORIZED and has_token and code != "RepoNotFound":
            return (
                f"Hugging Face did not accept your token for {self._repository}; renew it, or unset HF_TOKEN."
            )
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND):
            private = "your token does not open it" if has_token else "it is private and needs HF_TOKEN"
            return f"Hugging Face has no model called {self._repository}, or {private}."
        if status == HTTPStatus.FORBIDDEN:
            return f"Hugging Face, or a proxy on the way, refuses access to {self._repository}."
        return f"Hugging Face answered with error {status} for {self._repository}; try again later."

    def _cut(self) -> HubError:
        return HubError(
            f"The connection to Hugging Face was cut while reading {self._repository}; try again."
        )


def _token() -> str | None:
    try:
        token = None if constants.HF_HUB_DISABLE_IMPLICIT_TOKEN else get_token()
    except (OSError, ValueError, OIDCError, httpx2.HTTPError) as error:
        raise HubError("Your Hugging Face token cannot be read; log in again, or set HF_TOKEN.") from error
    if token and not re.fullmatch("[!-~]+", token):
        raise HubError("Your Hugging Face token holds characters that no token has; check HF_TOKEN.")
    return token
