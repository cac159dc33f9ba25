"""A plain spider that follows every link, behind the gate: python spider.py PROFILE STATE URL..."""

import sys
from collections.abc import Iterator
from urllib.parse import urlsplit

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor


class Spider(scrapy.Spider):
    name = "example"

    def parse(self, response: Response) -> Iterator[object]:
        if isinstance(response, HtmlResponse):
            title = response.css("title::text").get()
            yield {"url": response.url, "title": title, "store": response.meta["knigge"]["store"]}
            yield from response.follow_all(LinkExtractor().extract_links(response))


profile, state, *urls = sys.argv[1:]
hosts = [urlsplit(url).hostname or "" for url in urls]
process = CrawlerProcess(
    {
        "ADDONS": {"knigge.scrapy.Addon": 0},
        "KNIGGE_PROFILE": profile,
        "KNIGGE_STATE": state,
        # For the probe, whose sites are on loopback.
        "KNIGGE_ALLOW_PRIVATE": hosts == ["127.0.0.1"],
        "FEEDS": {"stdout:": {"format": "jsonlines"}},
        "LOG_LEVEL": "INFO",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }
)
process.crawl(Spider, start_urls=urls, allowed_domains=hosts)
process.start()
