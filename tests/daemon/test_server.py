import http.client
from concurrent.futures import Future
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from recall.daemon.protocol import HOST, Report
from recall.daemon.server import serve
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
