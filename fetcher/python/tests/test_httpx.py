"""Both transports, each through the same scenes."""

import asyncio
import itertools
import threading

import httpx
import pytest
from conftest import page, redirect

import knigge
from knigge.httpx import AsyncTransport, Postponed, Refused, Transport


@pytest.fixture(params=["blocking", "async"])
def send(request):
    """Sends the requests through one client, and returns each response or exception."""

    def blocking(gate, method, urls):
        results = []
        with httpx.Client(transport=Transport(gate), follow_redirects=True) as client:
            client.cookies.set("login", "1")
            for url in urls:
                try:
                    results.append(client.request(method, url))
                except httpx.HTTPError as error:
                    results.append(error)
        return results

    async def at_once(gate, method, urls):
        async with httpx.AsyncClient(
            transport=AsyncTransport(gate), follow_redirects=True
        ) as client:
            client.cookies.set("login", "1")
            calls = [client.request(method, url) for url in urls]
            return await asyncio.gather(*calls, return_exceptions=True)

    def send(*urls, method="GET", allow_private=True, **options):
        with knigge.Gate(
            "knigge-state", "bot.toml", allow_private=allow_private, **options
        ) as gate:
            if request.param == "blocking":
                return blocking(gate, method, urls)
            return asyncio.run(at_once(gate, method, urls))

    return send


def test_requests_and_hops_wait_their_turn_and_show_what_may_be_kept(serve, work, send):
    work.profile(pace__gap="30ms")
    routes = {
        "/moved": redirect("/new"),
        "/new": page("New", "Ask kim@example.org."),
        "/reserved": page("Tea", "SECRET", headers=[("tdm-reservation", "1")]),
        "/sneaky": redirect("/private"),
    }
    site = serve(routes, robots="User-agent: *\nDisallow: /private")
    moved, reserved, sneaky = send(*map(site.url, ["/moved", "/reserved", "/sneaky"]))

    assert moved.text.endswith("Ask [email].") and moved.url == site.url("/new")
    assert "Tea" in reserved.text and "SECRET" not in reserved.text
    assert reserved.extensions["knigge"].decision["store"] == "metadata"
    assert isinstance(sneaky, Refused) and sneaky.reasons[0]["code"] == "robots_disallow"
    assert sorted(site.pages) == sorted(routes)
    assert all(b.start - a.end >= 0.03 for a, b in itertools.pairwise(site.seen))
    assert not any(name.lower() == "cookie" for seen in site.seen for name in seen.headers)
    work.verify()


def test_a_long_wait_and_a_failure_are_errors(serve, send):
    busy, broken = serve({"/": (429, [("Retry-After", "3600")], "")}), serve({"/": None})
    first, second, failed = send(busy.url(), busy.url("/other"), broken.url())
    assert first.status_code == 429
    assert isinstance(second, Postponed) and 3500 < second.seconds <= 3600
    assert busy.pages == ["/"]
    assert isinstance(failed, httpx.NetworkError)


def test_nothing_but_a_get_to_a_public_address_leaves(serve, send):
    site = serve({})
    (private,), (posted,) = send(site.url(), allow_private=False), send(site.url(), method="POST")
    assert private.reasons[0]["code"] == "private_address"
    assert isinstance(posted, Refused)
    assert site.paths == []


def test_our_own_outage_is_an_error_and_no_endless_wait(serve, send):
    gone = serve({})
    gone.server.shutdown()
    gone.server.server_close()
    (error,) = send("http://a.example/", proxy=gone.origin)
    assert isinstance(error, httpx.NetworkError) and "proxy" in str(error)


def test_an_open_transport_reads_control_files_again(serve, work, monkeypatch):
    work.profile(robots__max_age="1s")
    monkeypatch.setattr("knigge.httpx._RECHECK_SECONDS", 0.02)
    site, asked = serve({"/": page("Home")}), threading.Event()
    with (
        knigge.Gate("knigge-state", "bot.toml", allow_private=True) as gate,
        httpx.Client(transport=Transport(gate)) as client,
    ):
        client.get(site.url())
        site.routes["/robots.txt"] = lambda: asked.set() or (200, [], "User-agent: *\nDisallow: /")
        assert asked.wait(60)
    assert work.lines("knigge", "export", "pages") == []
