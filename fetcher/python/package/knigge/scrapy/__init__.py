"""The add-on that puts the gate before each request of a Scrapy spider.

    ADDONS = {"knigge.scrapy.Addon": 0}
    KNIGGE_PROFILE = "bot.toml"
    KNIGGE_STATE = "knigge-state"

Settings. A relative path starts at the folder of scrapy.cfg, unless it is on the command line.

    KNIGGE_PROFILE         A file or a preset. Without it the state keeps its own.
    KNIGGE_STATE           A folder, or a postgres:// URL, which needs KNIGGE_KEY_FILE. Of several
                           processes on one state, the first to ask gets a page.
    KNIGGE_MAX_WAIT        The spider closes when nothing is due within this many seconds (60).
    KNIGGE_RESUME          Also starts from each URL that the gate has found and that is due, with
                           the default callback or a CrawlSpider's rules. It suits a spider that
                           follows every link, since a revisit may get a 304 without any.
    KNIGGE_DISCARD_PAGES   The gate stores no page of its own.
    KNIGGE_KEY_FILE, KNIGGE_AGENT, KNIGGE_CONTACT, KNIGGE_ALLOW_PRIVATE, KNIGGE_PROXY,
    KNIGGE_DIRECT, KNIGGE_CA_FILE
                           As the options of `knigge crawl`.
    DOWNLOAD_BIND_ADDRESS  As `--bind`. Its port must be 0.
    JOBDIR                 Keeps the requests that still wait, with their callbacks.

`meta["proxy"]` and the proxy variables work, by CONNECT. DOWNLOAD_DELAY and AutoThrottle delay
refused requests too. The signals `headers_received` and `bytes_received` are not sent.

The decision is `response.meta["knigge"]`, or in an errback `failure.request.meta["knigge"]`:

    store    How much may be kept: `full`, `metadata` or `none`.
    whole    Whether the body is the server's own, apart from masks.
    reasons  Each with a `code` and a `text`, and any `source`, `line` and `quote` behind it.
    terms    Only if anything may be kept: the `refused` uses, `index`, `tdm_reserved`,
             `max_snippet`, `use_level`, `expires`, and the `decision` in the log.

A refusal, a challenge, a type or size that is not loaded, and any method but GET raise `Refused`.
No answer raises DownloadFailedError, and a server error other than 503 is passed on, but only
once no retry is due within KNIGGE_MAX_WAIT. A page that is not due reaches no callback or errback.

Links. A yielded request or an entry in `file_urls` is dropped if its `rel` is refused, and all are
on a `nofollow` page or under a profile that follows no links. So send a request that is no link
with `crawler.engine.crawl`. Pass a link that you give to the engine, or that is from a response of
`engine.download_async`, through `outcome_of(response).view.follow`.

A media pipeline needs its types in `fetch.media_types`, and gets only whole files. A SitemapSpider
that starts at robots.txt spends a page request on it, and gets its sitemaps that are due.

Schedulers. The priority queue is replaced by one that takes origins in turn. A request that does
not pass it waits in place: one from a media pipeline, `engine.download_async`, or a scheduler that
ignores SCHEDULER_PRIORITY_QUEUE. Up to 1,000 of them hold up no other host. One whose wait is
longer than KNIGGE_MAX_WAIT is refused.

The spider closes with `knigge_outage` once its own network or proxy has been down for
KNIGGE_MAX_WAIT, and with `knigge_error` if the state is out of reach for as long or cannot be used.
Pages under way then do not reach the spider, though the gate may still commit them.

Stats under `knigge/` count `requests`, `control_files` and `links_refused`; `answered/`, `refused/`
and `waited/` by reason; `kept/` by level; and at the close `left/waiting` and `left/not_due`.
"""

from knigge.scrapy._addon import Addon
from knigge.scrapy._download import Refused, outcome_of

__all__ = ["Addon", "Refused", "outcome_of"]
