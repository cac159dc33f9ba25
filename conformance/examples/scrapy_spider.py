"""A Scrapy spider for `knigge-audit probe`: python scrapy_spider.py URL

It follows every link, with the settings that `scrapy startproject` writes. The results in
docs/audit.md are from a probe with `--agent Scrapy --jobs 8`.
"""

import sys
from collections.abc import Iterator

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.downloadermiddlewares import cookies
from scrapy.http import TextResponse
from scrapy.linkextractors import LinkExtractor
from tldextract import TLDExtract

# The cookie jar would download the public suffix list. No setting turns that off, so it gets the
# bundled copy.
cookies._split_domain = TLDExtract(
    suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True
)


class Spider(scrapy.Spider):
    name = "probe"
    allowed_domains = ("127.0.0.1",)

    def parse(self, response: TextResponse) -> Iterator[scrapy.Request]:  # type: ignore[override]
        yield from response.follow_all(LinkExtractor().extract_links(response))


process = CrawlerProcess(
    {
        "ROBOTSTXT_OBEY": True,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "DOWNLOAD_DELAY": 1,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }
)
process.crawl(Spider, start_urls=[sys.argv[1]])
process.start()
