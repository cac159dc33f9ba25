"""Signatures and source addresses, through Scrapy and through a client of one's own."""

import asyncio
import base64
import json
from types import SimpleNamespace

import pytest
from conftest import links, page, redirect
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from http_message_signatures import (
    HTTPMessageVerifier,
    InvalidSignature,
    MappingKeyResolver,
    algorithms,
)
from test_scrapy import crawl

import knigge
from knigge.asyncio import AsyncGate


def verifier(work):
    (key,) = work.lines("knigge", "identity", "directory")[0]["keys"]
    public = Ed25519PublicKey.from_public_bytes(base64.urlsafe_b64decode(key["x"] + "="))
    keys = MappingKeyResolver(public_keys={key["kid"]: public}, private_keys={})
    return HTTPMessageVerifier(signature_algorithm=algorithms.ED25519, key_resolver=keys)


@pytest.mark.parametrize("bind", ["127.0.0.9", ("127.0.0.9", 0)])
def test_scrapy_signs_each_request_and_sends_it_from_its_bind_address(serve, work, bind):
    work.profile(identity__signature_agent="https://bot.example", fetch__timeout="10min")
    site = serve({"/": page("Home", links("/moved")), "/moved": redirect("/a"), "/a": page("A")})
    crawl(site.url(), DOWNLOAD_BIND_ADDRESS=bind)

    assert site.paths == ["/robots.txt", "/.well-known/tdmrep.json", "/", "/moved", "/a"]
    verify = verifier(work).verify
    for seen in site.seen:
        assert seen.source == "127.0.0.9"
        request = SimpleNamespace(method="GET", url=site.url(seen.path), headers=seen.headers)
        assert verify(request, expect_tag="web-bot-auth")
        request.url = "http://other.example/"
        with pytest.raises(InvalidSignature):
            verify(request, expect_tag="web-bot-auth")
    assert work.verify().count('"connection":{"local":"127.0.0.9","peer":"127.0.0.1"}') == 5


def test_an_own_client_gets_the_signature_and_names_its_connection(work):
    work.profile(identity__signature_agent="https://bot.example")

    async def visit():
        async with AsyncGate(knigge.Gate("knigge-state", "bot.toml")) as gate:
            permit = await gate.ask("https://a.example/")
            assert json.loads(dict(permit.headers)["Signature-Agent"]) == "https://bot.example"
            with pytest.raises(knigge.InvalidError, match="no IP address"):
                await permit.fail("reset", connection=("11.0.0.1", "a.example"))
            await permit.finish(
                permit.url, 404, [], b"", decoded=True, connection=("11.0.0.1", "12.0.0.1")
            )
            permit = await gate.ask("https://b.example/")
            await permit.fail("reset", connection=("10.0.0.1", "10.0.0.2"), proxied=True)

    asyncio.run(visit())
    log = work.verify()
    assert '{"local":"11.0.0.1","peer":"12.0.0.1"}' in log
    assert '{"local":"10.0.0.1","peer":"10.0.0.2","proxied":true}' in log
    with pytest.raises(knigge.InvalidError, match="bind"):
        knigge.Gate("knigge-state", bind="eth0")
