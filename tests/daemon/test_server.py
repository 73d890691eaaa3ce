import http.client
import json
from concurrent.futures import Future
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest

from recall.daemon.protocol import HOST, Report
from recall.daemon.server import serve
from recall.privacy.exclusions import PAGE_TITLE
from tests.support import wait_for


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({}, 200),
        ({"Authorization": ""}, 403),
        ({"Authorization": "Bearer wröng"}, 403),
        ({"Host": "rebound.example"}, 403),
        ({"Origin": "https://page.example"}, 403),
    ],
)
def test_only_a_local_client_with_the_token_is_answered(headers, code):
    with (
        serve(SimpleNamespace(report=Report)) as address,
        closing(http.client.HTTPConnection(HOST, address.port)) as client,
    ):
        client.request("GET", "/report", headers={"Authorization": f"Bearer {address.token}"} | headers)
        assert client.getresponse().status == code


def test_every_route_needs_the_token_and_only_loopback_listens():
    with serve(SimpleNamespace()) as address:
        listening = [one.laddr for one in psutil.Process().net_connections() if one.status == "LISTEN"]
        assert [one.ip for one in listening if one.port == address.port] == ["127.0.0.1"]
        for path in ("/", "/status", "/search", "/embed", "/hurry", "/drop_caches", "/no/such/route"):
            for method in ("GET", "POST", "OPTIONS"):
                with closing(http.client.HTTPConnection(HOST, address.port)) as client:
                    client.request(method, path)
                    assert client.getresponse().status == 403


def test_a_question_is_withdrawn_when_its_asker_hangs_up():
    asked, answer = [], Future()
    with serve(SimpleNamespace(embed=lambda text: asked.append(text) or answer)) as address:
        with closing(http.client.HTTPConnection(HOST, address.port)) as client:
            client.request("POST", "/embed", b"a red chart", {"Authorization": f"Bearer {address.token}"})
            wait_for(lambda: asked)
        wait_for(answer.cancelled)


def ask(address, path, **headers):
    with closing(http.client.HTTPConnection(HOST, address.port)) as client:
        client.request("POST" if path == "/ticket" else "GET", path, headers=headers)
        response = client.getresponse()
        return response, response.read()


def ticket_of(address):
    return urlsplit(json.loads(ask(address, "/ticket", Authorization=f"Bearer {address.token}")[1])).path


def test_a_ticket_opens_the_page_once_and_the_pages_token_opens_nothing_else():
    with serve(SimpleNamespace()) as address:
        page = ask(address, ticket := ticket_of(address))[0].headers["location"]
        assert ask(address, ticket)[0].status == 403
        response, body = ask(address, page)
        assert (PAGE_TITLE.encode() in body, response.headers["cache-control"]) == (True, "no-store")
        assert "default-src 'none'" in response.headers["content-security-policy"]
        for headers in (
            {"Host": "rebound.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Content-Length": "999999999"},
        ):
            assert ask(address, page, **headers)[0].status in (403, 413)
        assert [ask(address, f"{page}{path}")[0].status for path in ("../report", "report")] == [404, 404]


def test_a_ticket_is_no_use_to_another_user(monkeypatch):
    with serve(SimpleNamespace()) as address:
        ticket = ticket_of(address)
        with monkeypatch.context() as as_another:
            as_another.setattr("recall.daemon.guard.os.getuid", lambda: 54321)
            assert ask(address, ticket)[0].status == 403
        assert ask(address, ticket)[0].status == 303
