"""Scrapy's side of the crawl benchmark: python spider.py SEEDS OUTPUT [PROFILE STATE]

It obeys robots.txt, waits for nothing, follows every link and writes each page's title and text
to a file. With a profile, it runs behind Knigge's add-on.
"""

import sys
from collections.abc import AsyncIterator, Iterator

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import TextResponse


class Spider(scrapy.Spider):
    name = "bench"

    async def start(self) -> AsyncIterator[scrapy.Request]:
        # Unlike the default, these are not requested again when a page links to them.
        for url in self.start_urls:
            yield scrapy.Request(url)

    def parse(self, response: TextResponse) -> Iterator[object]:  # type: ignore[override]
        text = " ".join(response.css("body ::text").getall())
        yield {"url": response.url, "title": response.css("title::text").get(), "text": text}
        yield from response.follow_all(css="a")


process = CrawlerProcess(
    {
        "ROBOTSTXT_OBEY": True,
        "CONCURRENT_REQUESTS": 64,
        "DOWNLOAD_DELAY": 0,
        "FEEDS": {sys.argv[2]: {"format": "jsonlines"}},
        "LOG_LEVEL": "ERROR",
        # The cookie jar would download the public suffix list.
        "COOKIES_ENABLED": False,
        "HTTPPROXY_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }
)
if sys.argv[3:]:
    addon = {"KNIGGE_PROFILE": sys.argv[3], "KNIGGE_STATE": sys.argv[4]}
    process.settings.setdict(
        {"ADDONS": {"knigge.scrapy.Addon": 0}, "KNIGGE_ALLOW_PRIVATE": True, **addon}
    )
with open(sys.argv[1], encoding="utf-8") as seeds:
    process.crawl(Spider, start_urls=seeds.read().split())
process.start()
