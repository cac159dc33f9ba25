"""`Robots` and `Offline`."""

import multiprocessing
import pickle
from datetime import datetime, timezone
from pathlib import Path

import pytest
from conftest import HTML, IDENTITY

import knigge

# RFC 9309 5.1.
EXAMPLE = """User-Agent: *
Disallow: *.gif$
Disallow: /example/
Allow: /publications/

User-Agent: foobot
Disallow:/
Allow:/example/page.html
Allow:/example/allowed.gif
"""
URL = "https://example.com/tides"
NO_FILES = {"robots": (404, b""), "tdmrep": (404, b"")}
PAGE = {"status": 200, "headers": [HTML], "body": b"<title>Tides</title>"}


@pytest.mark.parametrize(
    "data",
    [
        EXAMPLE,
        EXAMPLE.encode(),
        bytearray(EXAMPLE.encode()),
        EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        EXAMPLE.encode("utf-16"),
        "# \udcff\n" + EXAMPLE,
    ],
    ids=["str", "bytes", "bytearray", "windows", "utf-16", "surrogate"],
)
def test_the_example_of_the_rfc_is_read_in_every_form(data):
    own, other = knigge.Robots(data, "FooBot"), knigge.Robots(data, "OtherBot")
    paths = ["/example/page.html", "/publications/", "/a.gif", "//a.gif", "/robots.txt"]
    assert [own.allows(path) for path in paths] == [True, False, False, False, True]
    urls = [f"https://example.com{path}" for path in paths]
    assert [other.allows(url) for url in urls] == [False, True, False, False, True]


def test_robots_names_its_rule_delay_and_sitemaps():
    text = (
        "User-agent: *\nDisallow: /a\nDisallow: b\nCrawl-delay: 1.5\nSitemap: https://a.example/s"
    )
    robots = knigge.Robots(text, "ExampleBot")
    found = robots.check("/a/1")
    assert (bool(found), found.code, found.line, found.pattern) == (
        False,
        "robots_disallow",
        2,
        "/a",
    )
    assert (robots.crawl_delay, robots.sitemaps) == (1.5, ["https://a.example/s"])
    assert not robots.allows("/b")
    assert knigge.Robots(text, "ExampleBot", "standard").allows("/b")


@pytest.mark.parametrize(
    "call",
    [
        lambda: knigge.Robots("", "Example Bot/1.0"),
        lambda: knigge.Robots("", "ExampleBot", "loose"),
        lambda: knigge.Robots("", "ExampleBot").allows("example.com/a"),
        lambda: knigge.Robots("", "ExampleBot").allows("example.com:80/a"),
        lambda: knigge.Offline("ai-train"),
        lambda: knigge.Offline("missing.toml"),
        lambda: knigge.Offline("bot.toml").judge(URL, **PAGE).may("training"),
    ],
)
def test_bad_input_is_an_error_and_never_a_yes(call):
    with pytest.raises(knigge.InvalidError) as caught:
        call()
    assert isinstance(caught.value, ValueError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_offline_says_yes_no_or_unknown():
    offline = knigge.Offline("ai-train", agent="ExampleBot")
    assert offline.judge(URL, **NO_FILES, **PAGE).may("ai-train") is True
    unknown = offline.judge(URL, robots=(503, b""), tdmrep=(404, b""), **PAGE)
    assert unknown.may("ai-train") is None
    assert "robots.txt" in unknown.explain("ai-train")
    assert offline.judge(URL, robots=(404, b""), **PAGE).may("ai-train") is None

    # One judge serves every origin, each by its own files.
    signal = (200, "User-agent: *\nContent-Signal: ai-train=no")
    refused = offline.judge("https://b.example/", robots=signal, tdmrep=(404, b""), **PAGE)
    assert (refused.may("ai-train"), refused.may("search")) == (False, True)
    assert refused.reasons("ai-train")[0]["line"] == 2


def test_offline_reads_each_header_line_and_the_time_of_use():
    offline = knigge.Offline(Path("bot.toml"))

    def judge(*headers, body="<p>Tides", **more):
        return offline.judge(URL, **NO_FILES, status=200, headers=headers, body=body, **more)

    assert (
        judge(HTML, ["X-Robots-Tag", "noindex"], (b"X-Robots-Tag", b"all")).may("search") is False
    )
    tag = '<meta name="robots" content="noindex">'
    assert judge(("Content-Type", "text/html; charset=utf-16"), body=tag).may("search") is False
    until = ("X-Robots-Tag", "unavailable_after: 2030-01-01")
    times = [None, *(datetime(year, 6, 1, tzinfo=timezone.utc) for year in [2029, 2030])]
    assert [judge(HTML, until, at=time).may("search") for time in times] == [None, True, False]
    with pytest.raises(TypeError, match="pairs"):
        offline.judge(URL, status=200, headers=dict([HTML]), body=b"")


def ask(robots, offline):
    urls = [URL, "https://excluded.example/"]
    answers = [offline.judge(url, **NO_FILES, **PAGE).may("search") for url in urls]
    return robots.allows("/a"), robots.allows("/b"), answers


def test_both_reach_a_worker_that_lacks_the_profiles_files():
    Path("bot.toml").write_text(f"{IDENTITY}scope.exclude_file = 'list.txt'")
    Path("list.txt").write_text("excluded.example\n")
    robots = knigge.Robots("User-agent: *\nDisallow: /a\nDisallow: b", "ExampleBot", "standard")
    offline = knigge.Offline("bot.toml")
    Path("bot.toml").unlink()
    Path("list.txt").unlink()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(ask, (robots, offline)) == (False, True, [True, False])
