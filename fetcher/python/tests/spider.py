"""Runs a link-following spider with the add-on, and prints what it saw: python spider.py JSON"""

import json
import sys
from pathlib import Path

import scrapy
from scrapy.crawler import AsyncCrawlerProcess, CrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider
from scrapy.utils.asyncio import create_looping_call

from knigge.scrapy import outcome_of

job = json.loads(sys.argv[1])
seen = {"responses": [], "errors": []}


class Plain(scrapy.Spider):
    name = "plain"

    async def start(self):
        for url in job["urls"]:
            yield scrapy.Request(url, errback=self.on_error, **job.get("request", {}))

    def parse(self, response):
        note(response)
        if isinstance(response, HtmlResponse):
            found = LinkExtractor(deny_extensions=[], canonicalize=True).extract_links(response)
            yield from response.follow_all(found, errback=self.on_error)

    def on_error(self, failure):
        request = failure.request
        seen["errors"].append(
            {"url": request.url, "type": failure.type.__name__, **request.meta.get("knigge", {})}
        )


class Direct(Plain):
    async def start(self):
        for url in job["urls"]:
            note(await self.crawler.engine.download_async(scrapy.Request(url)))
        return
        yield


class Ticking(Plain):
    """Shows by a file that the reactor runs."""

    async def start(self):
        self.timer = create_looping_call(lambda: Path("tick").touch())
        self.timer.start(0.01)
        async for request in super().start():
            yield request


class Files(Plain):
    def parse(self, response):
        yield {
            "file_urls": [
                response.urljoin(it) for it in response.css("a.file::attr(href)").getall()
            ]
        }
        yield from response.follow_all(css="a:not(.file)")


class Ruled(CrawlSpider):
    name = "ruled"
    start_urls = job["urls"]
    rules = (Rule(LinkExtractor(deny="/4"), "on_page", follow=True),)

    def on_page(self, response):
        note(response)


class Sitemaps(SitemapSpider):
    name = "sitemaps"
    sitemap_urls = job["urls"]

    def parse(self, response):
        note(response)


def note(response):
    seen["responses"].append(
        {
            "url": response.url,
            "body": response.body.decode(getattr(response, "encoding", "latin-1")),
            "headers": response.headers.to_unicode_dict(),
            "page": outcome_of(response).page,
            **response.meta["knigge"],
        }
    )


settings = {
    "ADDONS": {"knigge.scrapy.Addon": 0},
    "KNIGGE_PROFILE": "bot.toml",
    "KNIGGE_ALLOW_PRIVATE": True,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    **job["settings"],
}
process = (CrawlerProcess if "TWISTED_REACTOR" in settings else AsyncCrawlerProcess)(settings)
crawler = process.create_crawler(globals()[job.get("spider", "Plain")])
process.crawl(crawler, **job.get("attributes", {}))
process.start()
print(json.dumps({**seen, "stats": crawler.stats.get_stats()}, default=str))
