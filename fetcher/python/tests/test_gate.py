"""The gate in blocking and in asyncio code."""

import asyncio
import hashlib
import json
import os
import shutil
import sqlite3
import threading
from pathlib import Path

import pytest
from conftest import HTML, links, page

import knigge
from knigge.asyncio import AsyncGate, AsyncPermit

HOME = "https://a.example/"


@pytest.fixture
def gate():
    with knigge.Gate("knigge-state", "bot.toml") as gate:
        yield gate


def page_permit(gate, url=HOME):
    while (permit := gate.ask(url)).url != url:
        robots = permit.url.endswith("/robots.txt")
        status, body = (200, "User-agent: *\nDisallow: /private") if robots else (404, "")
        outcome = permit.finish(permit.url, status, [], body, decoded=False)
        assert outcome.control_file and not outcome.done and outcome.view is None
    return permit


def test_an_own_client_asks_and_finishes(gate, work):
    permit = page_permit(gate)
    assert "ExampleBot" in dict(permit.headers)["User-Agent"]
    assert 0 < permit.timeout <= 30
    assert permit.body_limit(200, [("Content-Type", "application/pdf")]) == 0
    busy = gate.ask(HOME + "other")
    assert isinstance(busy, knigge.Wait) and busy.holds_origin and not busy

    with pytest.raises(TypeError):
        permit.finish(HOME, 200, {"a": "b"}, b"", decoded=True)
    outcome = permit.finish(HOME, *page("Home", links("/a", "//b.example/")), decoded=True)
    assert (outcome.done, outcome.page["title"]) == (True, "Home")
    assert (outcome.found, outcome.links) == ([HOME + "a"], [HOME + "a", "https://b.example/"])
    with pytest.raises(knigge.InvalidError, match="finished"):
        permit.fail("again")

    refusal = gate.ask(HOME + "private")
    assert isinstance(refusal, knigge.No) and not refusal
    assert refusal.reasons[0] | {"text": ""} == {
        "code": "robots_disallow",
        "source": "robots_txt",
        "line": 2,
        "quote": "Disallow: /private",
        "text": "",
    }
    later = gate.ask(HOME)
    assert later.seconds > 6 * 86400 and not later.holds_origin
    assert HOME + "a" in gate.pending()
    assert gate.opt_out("a.example")["pages"] == 1
    work.verify()


def test_a_dropped_permit_and_a_cut_body_count_as_failures(gate):
    page_permit(gate)
    assert gate.ask(HOME).reasons[0]["code"] != "in_flight"
    other = "https://b.example/"
    outcome = page_permit(gate, other).finish(other, *page("Half"), decoded=True, cut="timed out")
    assert (outcome.page, outcome.view) == (None, None)


def test_errors_come_by_kind(gate):
    with pytest.raises(knigge.NoStateError):
        knigge.Gate("elsewhere")
    with pytest.raises(knigge.ProfileDiffersError):
        knigge.Gate("knigge-state", "ai-train")
    Path("other.key").write_text("ab" * 32)
    with pytest.raises(knigge.MasterKeyError) as caught:
        knigge.Gate("knigge-state", key_file="other.key")
    assert not caught.value.transient
    gate.close()
    with pytest.raises(knigge.InvalidError, match="closed"):
        gate.ask(HOME)


def test_the_librarys_warnings_reach_logging(caplog):
    knigge.Gate("knigge-state", "bot.toml", proxy="http://127.0.0.1:9").close()
    knigge.Gate("knigge-state").close()
    assert caplog.messages == [
        "going through http://127.0.0.1:9, the proxy that this state remembers"
    ]


def test_other_threads_run_while_a_commit_waits(gate):
    state = sqlite3.connect("knigge-state/state.sqlite", isolation_level=None)
    state.execute("BEGIN IMMEDIATE")
    verdicts = []
    asking = threading.Thread(target=lambda: verdicts.append(gate.ask(HOME)))
    asking.start()
    # With the GIL held, the question would fail on the lock before this line could go on.
    asking.join(0.05)
    state.close()
    asking.join()
    assert isinstance(verdicts[0], knigge.Permit)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_leaves_the_state_alone(gate):
    permit = page_permit(gate)
    if (child := os.fork()) == 0:
        refused = 0
        for call in [lambda: gate.ask(HOME), permit.send, lambda: knigge.Gate("knigge-state")]:
            try:
                call()
            except knigge.InvalidError:
                refused += 1
        gate.close()
        os._exit(refused)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
    assert permit.finish(HOME, *page("Home"), decoded=True).page


def test_asyncio_tasks_share_a_gate(serve, work):
    # Neither site answers until both are asked.
    both = threading.Barrier(2, timeout=20)
    sites = [serve({"/": lambda: (both.wait(), page("Home"))[1]}) for _ in range(2)]

    async def visit(gate, url):
        while not (outcome := await (await gate.ask(url)).send()).done:
            pass
        return outcome.page["title"]

    async def main():
        async with AsyncGate(knigge.Gate("knigge-state", "bot.toml", allow_private=True)) as gate:
            titles = await asyncio.gather(*(visit(gate, site.url()) for site in sites))
            permit = await gate.ask(HOME)
            assert isinstance(permit, AsyncPermit) and permit.body_limit(302, []) == 0
            assert not (await permit.finish(permit.url, 404, [HTML], b"", decoded=True)).done
            failed = await (await gate.ask(HOME)).fail("refused")
            assert "refused" in [reason.get("quote") for reason in failed.reasons]
            assert (await gate.recheck(), await gate.pending()) == (None, [HOME])
            await gate.opt_out("a.example")
            assert isinstance(await gate.fetch(HOME), knigge.No)
            return titles

    assert asyncio.run(main()) == ["Home", "Home"]
    work.verify()


def test_the_programs_come_with_the_package(work):
    assert Path(shutil.which("knigge")).read_bytes().startswith(b"#!")
    assert work.run("knigge", "--version").stdout == f"knigge {knigge.__version__}\n"
    assert "Usage: knigge" in work.run("knigge", "nonsense", status=2).stderr
    check = ["knigge", "check", "--agent", "ExampleBot", "--robots", "-", HOME]
    work.run(*check, input="User-agent: *\nDisallow: /", status=1)
    # An audit names the code that made it, which is not the interpreter.
    result = json.loads(work.run("knigge-audit", "suite", "--format", "json").stdout)
    module = Path(knigge._native.__file__).read_bytes()
    assert result["auditor"]["sha256"] == hashlib.sha256(module).hexdigest()
