"""The examples, as their users run them."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest
from conftest import IDENTITY, links, page, redirect

NODE = str(Path(__file__).parents[2] / "examples/gate.mjs")
SCRAPY = str(Path(__file__).parents[1] / "examples/spider.py")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

COMMANDS = {
    "node": ["node", NODE, "%url%", "--profile", "bot.toml", "--state", "%dir%", "--allow-private"],
    "scrapy": [sys.executable, SCRAPY, "bot.toml", "%dir%", "%url%"],
}
each_example = pytest.mark.parametrize("name", [pytest.param("node", marks=needs_node), "scrapy"])


@each_example
def test_an_example_crawls_a_site(serve, work, name):
    routes = {
        "/": page("Home", links("/moved", "/private", "/hidden", "/download", "/gone")),
        "/moved": redirect("/k%C3%B6ln"),
        "/k%C3%B6ln": page("Köln"),
        "/hidden": page("Hidden", headers=[("X-Robots-Tag", "all"), ("X-Robots-Tag", "noindex")]),
        "/download": (200, [("Content-Type", "application/pdf")], "data"),
    }
    site = serve(routes, robots="User-agent: *\nDisallow: /private")
    values = {"%url%": site.url(), "%dir%": "knigge-state"}
    printed = work.lines(*(values.get(word, word) for word in COMMANDS[name]))

    assert sorted(filter(None, (line["title"] for line in printed))) == ["Home", "Köln"]
    assert sorted(site.pages) == sorted([*routes, "/gone"])
    assert "no_answer" not in work.verify()


@needs_node
def test_the_node_example_ends_with_the_gates_error(work):
    ran = work.run("node", NODE, "https://a.example/", "--profile", "missing.toml", status=2)
    assert "neither a preset" in ran.stderr


@pytest.mark.probe
@each_example
def test_an_example_passes_the_probe(work, name):
    Path("bot.toml").write_text(f"extends = 'search-index'\n{IDENTITY}")
    crawler = shlex.join(COMMANDS[name])
    work.run("knigge-audit", "probe", "--crawler", crawler, "--profile", "bot.toml")
