"""Lets a request through only if it names this server and holds a token.

Programs send the token in a header. The page's is the first part of its path, since a cookie would go to
every port on this host. A browser gets that in exchange for a ticket, as its command line is public.
"""

import hmac
import os
import secrets
import sys
from pathlib import Path

from cachetools import TTLCache
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recall.daemon.protocol import HOST, Address

MAX_REQUEST_BYTES = 32 * 2**20
_TICKET_SECONDS = 120
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._host = f"{HOST}:{address.port}"
        self.page_path = f"/{secrets.token_urlsafe()}"
        self._tickets: TTLCache[str, None] = TTLCache(64, _TICKET_SECONDS)

    def issue_ticket(self) -> str:
        """An address that opens the page once."""
        self._tickets[path := f"/enter/{secrets.token_urlsafe()}"] = None
        return f"http://{self._host}{path}"

    def around(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            async def send_with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    MutableHeaders(scope=message).update(_HEADERS)
                await send(message)

            await (self._stand_in(Request(scope)) or app)(scope, receive, send_with_headers)

        return guarded

    def _stand_in(self, request: Request) -> ASGIApp | None:
        """What answers in place of the app, if anything."""
        headers, path = request.headers, request.scope["path"]
        # A web page that reaches the port names another host, or gives its own origin.
        own_origin = f"http://{self._host}"
        is_local = headers.get("host") == self._host and headers.get("origin", own_origin) == own_origin
        if is_local and path in self._tickets and _is_own_user(request):
            del self._tickets[path]
            return RedirectResponse(f"{self.page_path}/", 303)
        is_page = _same(path[: len(self.page_path) + 1], f"{self.page_path}/")
        has_token = _same(headers.get("authorization", ""), f"Bearer {self._address.token}")
        if not is_local or not (is_page or has_token):
            return PlainTextResponse("Forbidden. `recall open` opens the page.", 403)
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES or "transfer-encoding" in headers:
            return PlainTextResponse(
                f"A request must state its length, of {MAX_REQUEST_BYTES // 2**20} MB at most.", 413
            )
        return None


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _is_own_user(request: Request) -> bool:
    """Only Linux shows one user's command lines to the others, who could race the browser to its ticket."""
    if sys.platform == "linux" and request.client:
        tables = [Path("/proc/net", name) for name in ("tcp", "tcp6")]
        rows = (
            line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]
        )
        ends = f":{request.client.port:04X}", f":{request.url.port:04X}"
        return all(
            int(row[7]) == os.getuid()
            for row in rows
            if row[1].endswith(ends[0]) and row[2].endswith(ends[1])
        )
    return True
