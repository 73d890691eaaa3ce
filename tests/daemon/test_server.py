import http.client
from contextlib import closing

import pytest

from recall.daemon.protocol import HOST, Report
from recall.daemon.server import serve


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
        serve(Report, ask=None, hurry=None) as address,
        closing(http.client.HTTPConnection(HOST, address.port)) as client,
    ):
        client.request("GET", "/report", headers={"Authorization": f"Bearer {address.token}"} | headers)
        assert client.getresponse().status == code
