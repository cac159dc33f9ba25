"""Whole crawls with the add-on, each in a process of its own, judged from both sides."""

import gzip
import itertools
import json
import os
import sqlite3
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

import pytest
from conftest import HTML, links, page, redirect

SPIDER = str(Path(__file__).with_name("spider.py"))
BUSY = (429, [("Retry-After", "3600")], "")


class Crawl:
    def __init__(self, urls, settings=(), **job):
        job = json.dumps({"urls": urls, "settings": dict(settings), **job})
        self.log = Path(f"scrapy-{id(self)}.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, SPIDER, job], stdout=subprocess.PIPE, stderr=log
            )

    def end(self, errors=0):
        try:
            output, _ = self.process.communicate(timeout=120)
        finally:
            self.process.kill()
        self.log = self.log.read_text()
        assert self.process.returncode == 0, self.log
        vars(self).update(json.loads(output))
        assert self.stats.get("log_count/ERROR", 0) == errors, self.log
        return self

    def __getitem__(self, url):
        (found,) = [it for it in self.responses + self.errors if it["url"] == url]
        return found


def crawl(*urls, **settings):
    return Crawl(urls, settings).end()


def codes(decision):
    return [reason["code"] for reason in decision["reasons"]]


def tree(size):
    routes = {f"/{number}": page(f"Page {number}") for number in range(size)}
    return {"/": page("Home", links(*routes)), **routes}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"TWISTED_REACTOR_ENABLED": False},
        {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor"},
    ],
    ids=["asyncio-reactor", "no-reactor", "select-reactor"],
)
def test_a_crawl_keeps_the_profile_whatever_the_project_sets(serve, work, settings):
    work.profile(pace__gap="50ms")
    cookie = ("Set-Cookie", "visitor=a1b2c3d4e5f6a7b8")
    site = serve(
        {"/": page("Home", links("/a", "/private/b"), headers=[cookie]), "/a": page("A")},
        robots="User-agent: *\nDisallow: /private",
    )
    on = ["COOKIES_ENABLED", "ROBOTSTXT_OBEY", "HTTPCACHE_ENABLED"]
    settings = {**settings, **dict.fromkeys(on, True), "USER_AGENT": "Mozilla/5.0"}
    ran = Crawl([site.url()], settings, request={"cookies": {"login": "1"}}).end()

    assert site.paths == ["/robots.txt", "/.well-known/tdmrep.json", "/", "/a"]
    assert all(b.start - a.end >= 0.05 for a, b in itertools.pairwise(site.seen))
    for seen in site.seen:
        names = {name.lower(): value for name, value in seen.headers.items()}
        assert "ExampleBot" in names["user-agent"]
        assert not {"cookie", "referer"} & set(names)
    assert "set-cookie" not in {name.lower() for name in ran[site.url()]["headers"]}
    assert [(it["type"], *codes(it)) for it in ran.errors] == [("Refused", "robots_disallow")]
    counts = ["requests", "control_files", "kept/full", "refused/robots_disallow"]
    assert [ran.stats[f"knigge/{name}"] for name in counts] == [2, 2, 2, 1]
    assert ran.stats["downloader/request_count"] == 3
    assert not Path(".scrapy").exists()
    assert len(work.lines("knigge", "export", "pages")) == 2
    work.verify()


def test_a_spider_sees_only_what_may_be_kept(serve):
    routes = {
        "/plain": page("Plain", '<b class="price">9</b> Ask kim@example.org.'),
        "/zipped": (200, [HTML, ("Content-Encoding", "gzip")], gzip.compress(b"<i>Unzipped</i>")),
        "/latin": (200, [("Content-Type", "text/html; charset=latin1")], "Köln".encode("latin1")),
        "/reserved": page("Tea", "SECRET", headers=[("tdm-reservation", "1")]),
        "/noindex": page("SECRET", links("/behind"), '<meta name="robots" content="noindex">'),
        "/behind": page("Behind"),
        "/download": (200, [("Content-Type", "application/pdf")], "SECRET"),
        "/gone": (404, [HTML], "SECRET"),
    }
    site = serve({"/": page("Home", links(*set(routes) - {"/behind"})), **routes})
    ran = crawl(site.url(), HTTPERROR_ALLOW_ALL=True)

    assert "SECRET" not in json.dumps([ran.responses, ran.errors])
    plain = ran[site.url("/plain")]
    assert plain["body"].endswith('<b class="price">9</b> Ask [email].')
    assert (plain["store"], plain["whole"], plain["page"]["title"]) == ("full", True, "Plain")
    assert ran[site.url("/zipped")]["body"] == "<i>Unzipped</i>"
    assert ran[site.url("/latin")]["body"] == "Köln"
    reserved = ran[site.url("/reserved")]
    assert (reserved["store"], reserved["whole"]) == ("metadata", False)
    assert reserved["terms"]["tdm_reserved"]
    assert "<title>Tea</title>" in reserved["body"]
    assert ran[site.url("/noindex")]["store"] == "none"
    assert ran[site.url("/behind")]["whole"]
    assert ran[site.url("/gone")]["body"] == ""
    assert [(it["type"], *codes(it)) for it in ran.errors] == [("Refused", "excluded_type")]


def test_refused_links_are_not_followed_in_any_spelling(serve):
    refresh = '<meta http-equiv="refresh" content="0; url=/never-3">'
    marked = '<a rel="nofollow" href="/never 1?b=2&a=1">x</a><a rel="ugc" href="/never-ü">x</a>'
    site = serve(
        {
            "/": page("Home", marked + links("/closed", "/a?utm_source=x", "file:///etc/hosts")),
            "/closed": page("C", links("/never-2"), refresh, [("X-Robots-Tag", "nofollow")]),
            "/a": page("A"),
        }
    )
    ran = crawl(site.url())
    assert sorted(site.pages) == ["/", "/a", "/closed"]
    assert all(it["url"].startswith("http") for it in ran.responses + ran.errors)
    assert ran.stats["knigge/links_refused"] >= 3


def test_each_hop_and_retry_is_a_decision(serve, work):
    work.profile(pace__gap="20ms", backoff__failure="1s")
    flaky = iter([(500, [], ""), None, page("At last")])
    other = serve({"/": page("Offsite")})
    routes = {
        "/moved": redirect("/new?utm_source=x"),
        "/new": page("New"),
        "/forward": (200, [HTML], '<meta http-equiv="refresh" content="0; url=/target">'),
        "/target": page("Target"),
        "/sneaky": redirect("/private"),
        "/away": redirect(other.url()),
        "/flaky": lambda: next(flaky),
        "/dead": None,
        **{f"/hop{number}": redirect(f"/hop{number + 1}") for number in range(9)},
    }
    site = serve(routes, robots="User-agent: *\nDisallow: /private")
    starts = ["/moved", "/forward", "/sneaky", "/away", "/flaky", "/dead", "/hop0"]
    ran = Crawl([site.url(it) for it in starts], attributes={"allowed_domains": ["127.0.0.2"]})
    ran.end()

    assert {it["page"]["title"] for it in ran.responses} == {"New", "Target", "At last"}
    assert "/private" not in site.paths
    assert other.paths == []
    # The preset allows two retries, and five redirects are followed.
    assert (site.paths.count("/flaky"), site.paths.count("/dead")) == (3, 3)
    assert "/hop5" in site.paths and "/hop6" not in site.paths
    assert sorted(it["type"] for it in ran.errors) == [
        "DownloadFailedError",
        "HttpError",
        "Refused",
    ]
    work.verify()


def test_a_waiting_host_starves_no_other_and_fires_no_errback(serve):
    slow = serve(tree(40), robots="User-agent: *\nCrawl-delay: 30")
    resting = serve(dict.fromkeys(tree(40), BUSY))
    quick = serve(tree(20))
    urls = [site.url(f"/{number}") for site in [slow, resting] for number in range(40)]
    ran = crawl(*urls, quick.url(), CONCURRENT_REQUESTS=1, CLOSESPIDER_PAGECOUNT=21)

    assert (len(slow.pages), len(resting.pages), len(quick.pages)) == (0, 1, 21)
    assert ran.errors == []
    # The one that was answered waits for its retry.
    assert (ran.stats["knigge/left/waiting"], ran.stats["knigge/left/not_due"]) == (39, 1)
    # One question stands for all of a host's requests.
    assert sum(count for name, count in ran.stats.items() if "/waited/" in name) <= 3


@pytest.mark.parametrize("later", [{"JOBDIR": "job"}, {"KNIGGE_RESUME": True}], ids=str)
def test_a_later_run_takes_up_what_had_to_wait(serve, work, later):
    site = serve(tree(5))
    site.routes["/"] = lambda: work.run("knigge", "pause", "127.0.0.1") and tree(5)["/"]
    first = Crawl([site.url()], later).end()
    assert (site.pages, first.errors, first.stats["finish_reason"]) == (["/"], [], "finished")

    work.run("knigge", "resume", "127.0.0.1")
    second = Crawl([site.url()], later, request={"dont_filter": True}).end()
    assert sorted(site.pages) == ["/", "/0", "/1", "/2", "/3", "/4"]
    assert (len(second.responses), second.errors) == (5, [])
    assert second.stats["knigge/left/not_due"] == 1


def test_resumed_pages_reach_the_callbacks_of_their_rules(serve, work):
    site = serve(tree(5))
    Crawl([site.url()], {"CRAWLSPIDER_FOLLOW_LINKS": False}, spider="Ruled").end()
    assert site.pages == ["/"]
    ran = Crawl([], {"KNIGGE_RESUME": True}, spider="Ruled").end()
    assert sorted(it["url"] for it in ran.responses) == [site.url(f"/{it}") for it in range(4)]


def test_a_request_keeps_its_turn_through_a_wait(serve, work):
    work.profile("single-visit", pace__gap="20ms")
    site = serve(tree(3))
    site.routes["/start"] = redirect("/")
    crawl(*map(site.url, ["/start", "/0", "/1", "/2"]))
    assert site.pages == ["/start", "/"]


def test_a_failure_reaches_the_errback_if_its_retry_is_for_a_later_run(serve):
    sites = [serve({"/": reply}) for reply in [None, (500, [], ""), (503, [], "")]]
    ran = crawl(*(site.url() for site in sites), KNIGGE_MAX_WAIT=5)
    assert sorted(it["type"] for it in ran.errors) == ["DownloadFailedError", "HttpError"]


def test_the_files_pipeline_saves_only_what_may_be_kept_and_starves_no_host(serve, work):
    work.profile(fetch__media_types=["application/pdf"])
    pdf = (200, [("Content-Type", "application/pdf")], "%PDF-1.7")
    slow = serve({}, robots="User-agent: *\nCrawl-delay: 30")
    files = ["/a.pdf", "/stub.pdf", *(slow.url(f"/{number}.pdf") for number in range(20))]
    body = "".join(f'<a class="file" href="{url}">x</a>' for url in files)
    body += '<a class="file" rel="nofollow" href="/never.pdf">x</a>' + links("/0")
    chain = {f"/{number}": page(number, links(f"/{number + 1}")) for number in range(20)}
    stub = page("Hidden", headers=[("X-Robots-Tag", "noindex")])
    site = serve({"/": page("Home", body), "/a.pdf": pdf, "/stub.pdf": stub, **chain})
    pipelines = {"scrapy.pipelines.files.FilesPipeline": 1}
    settings = {"ITEM_PIPELINES": pipelines, "FILES_STORE": "files", "CLOSESPIDER_PAGECOUNT": 22}
    Crawl([site.url()], settings, spider="Files").end()

    assert set(chain) <= set(site.pages) and slow.pages == []
    assert "/never.pdf" not in site.pages
    assert [file.read_text() for file in Path("files/full").iterdir()] == ["%PDF-1.7"]


def test_a_project_has_one_state_in_whichever_folder_it_runs(serve, work, monkeypatch):
    site = serve(tree(1))
    Path("scrapy.cfg").touch()
    work.run("knigge", "reload", "--profile", "bot.toml")
    work.run("knigge", "optout", "127.0.0.1")
    Path("spiders").mkdir()
    monkeypatch.chdir("spiders")
    assert [codes(it) for it in crawl(site.url()).errors] == [["opted_out"]]


def test_an_opt_out_stops_a_running_crawl(serve, work):
    site = serve(tree(10))
    site.routes["/start"] = page("Start", links("/last"))
    site.routes["/last"] = lambda: work.run("knigge", "optout", "127.0.0.1") and tree(10)["/"]
    ran = Crawl([site.url("/start"), site.url("/start")]).end()
    later = crawl(site.url("/1"))

    assert site.pages == ["/start", "/last"]
    assert [it["url"] for it in ran.responses] == [site.url("/start")]
    assert [codes(it) for it in ran.errors + later.errors] == [["opted_out"]] * 2
    assert work.lines("knigge", "export", "pages") == []
    work.verify()


def test_nothing_but_a_get_to_a_public_address_leaves(serve):
    site = serve(tree(1))
    by_name = site.url().replace("127.0.0.1", "localhost")
    ran = crawl(site.url(), by_name, site.url().replace("http", "ftp"), KNIGGE_ALLOW_PRIVATE=False)
    assert sorted(codes(it)[0] for it in ran.errors) == ["invalid_url", *["private_address"] * 2]
    posted = Crawl([site.url()], request={"method": "POST"}).end()
    assert posted.stats["knigge/refused/not_get"] == 1
    assert site.paths == []


def test_a_proxy_of_scrapys_carries_control_files_and_rechecks_too(serve, work, monkeypatch):
    work.profile(robots__max_age="1s")
    proxy = serve({"/": page("Home")})
    monkeypatch.setenv("http_proxy", proxy.origin.replace("//", "//kim:pass%40word@"))
    assert len(crawl("http://a.example/").responses) == 1
    assert proxy.seen[0].path == "CONNECT a.example:80"
    logins = {it.headers["Proxy-Authorization"] for it in proxy.seen if "CONNECT" in it.path}
    assert logins == {"Basic a2ltOnBhc3NAd29yZA=="}

    # No page is asked for, and the new refusal takes the stored one out all the same.
    proxy.routes["/robots.txt"] = (200, [], "User-agent: *\nDisallow: /")
    for _ in range(10):
        if crawl().stats.get("knigge/control_files"):
            break
    assert work.lines("knigge", "export", "pages") == []


def test_a_crawl_ends_when_its_proxy_stays_away(serve, work):
    gone = serve({})
    gone.server.shutdown()
    gone.server.server_close()
    settings = {"KNIGGE_PROXY": gone.origin, "KNIGGE_MAX_WAIT": 0}
    ran = Crawl(["http://a.example/"], settings).end(errors=1)
    assert (ran.stats["finish_reason"], ran.errors) == ("knigge_outage", [])


def test_a_request_past_the_scheduler_waits_in_place(serve, work):
    work.profile(pace__gap="50ms")
    site = serve(tree(2))
    ran = Crawl([site.url("/0"), site.url("/1")], spider="Direct").end()
    assert len(ran.responses) == 2
    assert all(b.start - a.end >= 0.05 for a, b in itertools.pairwise(site.seen))


def test_a_sitemap_spider_finds_its_pages(serve):
    site = serve(tree(2))
    xml = [("Content-Type", "application/xml")]
    index = f"<sitemapindex><sitemap><loc>{site.url('/map.gz')}</loc></sitemap></sitemapindex>"
    pages = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in ["/0", "/1"])
    site.routes |= {
        "/robots.txt": (200, [("Content-Type", "text/plain")], f"Sitemap: {site.url('/index')}"),
        "/index": (200, xml, index),
        "/map.gz": (200, xml, gzip.compress(f"<urlset>{pages}</urlset>".encode())),
    }
    ran = Crawl([site.url("/robots.txt")], spider="Sitemaps").end()
    assert sorted(it["page"]["title"] for it in ran.responses) == ["Page 0", "Page 1"]


def test_the_reactor_runs_while_the_state_is_locked(serve):
    ticks = []

    def lock_until_the_reactor_has_ticked(locked):
        state = sqlite3.connect("knigge-state/state.sqlite", isolation_level=None)
        state.execute("BEGIN IMMEDIATE")
        locked.set()
        # The gate would give up on the lock after 20 s.
        deadline = time.monotonic() + 15
        while len(ticks) < 20 and time.monotonic() < deadline:
            if Path("tick").exists():
                ticks.append(Path("tick").unlink())
        state.close()

    def home():
        locked = threading.Event()
        threading.Thread(target=lock_until_the_reactor_has_ticked, args=[locked]).start()
        return locked.wait() and page("Home")

    ran = Crawl([serve({"/": home}).url()], spider="Ticking").end()
    assert (len(ticks), len(ran.responses)) == (20, 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"KNIGGE_PROFILE": "none.toml"}, "neither a preset"),
        ({"KNIGGE_PROFILE": "search-index"}, "identity"),
        ({"DOWNLOAD_HANDLERS": {"https": "browser.Handler"}}, "browser.Handler cannot be used"),
    ],
)
def test_a_spider_does_not_start_without_its_gate(serve, work, settings, message):
    site = serve(tree(1))
    Path("plain.py").write_text(
        f"import scrapy\nclass Plain(scrapy.Spider):\n name = 'a'; start_urls = ['{site.url()}']"
    )
    settings = {"ADDONS": {"knigge.scrapy.Addon": 0}, "KNIGGE_PROFILE": "bot.toml", **settings}
    words = [f"-s{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in settings.items()]
    assert message in work.run("scrapy", "runspider", "plain.py", *words, status=1).stderr
    assert site.paths == []


@pytest.fixture
def database(work, tmp_path):
    """The settings for a new database of the cluster."""
    if not (cluster := os.environ.get("KNIGGE_TEST_POSTGRES")):
        pytest.skip("needs .ci/postgres")
    name = uuid.uuid4().hex
    work.run("psql", cluster, "-c", f'CREATE DATABASE "{name}"')
    return {"KNIGGE_STATE": f"{cluster.rpartition('/')[0]}/{name}", "KNIGGE_KEY_FILE": "master.key"}


def test_a_restart_of_the_database_loses_no_page(serve, work, database):
    control = os.environ["KNIGGE_TEST_POSTGRES_CLUSTER"] + "/ctl"
    site = serve({"/": page("Home", links("/last")), "/last": page("Last")})
    home = site.routes["/"]
    start = threading.Timer(0.5, subprocess.run, [[control, "start"]])

    def stop_and_answer():
        site.routes["/"] = home
        work.run(control, "stop", "--mode", "immediate")
        start.start()
        return home

    site.routes["/"] = stop_and_answer
    ran = Crawl([site.url()], database).end()
    start.join()
    assert [it["page"]["title"] for it in ran.responses] == ["Home", "Last"]
    assert site.pages == ["/", "/last"]


def test_processes_on_one_database_keep_the_promises_together(serve, work, database):
    work.profile(pace__gap="100ms", budget__pages_per_visit=24)
    site = serve(tree(45))
    # Each has all pages, and starts at another.
    urls = [site.url(f"/{number}") for number in range(45)]
    crawls = [Crawl(urls[first:] + urls[:first], database) for first in [0, 15, 30]]
    seen = [response["url"] for ran in crawls for response in ran.end().responses]

    assert len(site.pages) == len(set(site.pages)) == len(seen) == 24
    assert site.paths.count("/robots.txt") == 1
    assert all(b.start - a.end >= 0.1 for a, b in itertools.pairwise(site.seen))
    assert [ran.errors for ran in crawls] == [[]] * 3
    work.verify("--state", database["KNIGGE_STATE"], "--key-file", "master.key")
