"""The download handler. It comes after all middlewares and download slots, so nothing can pass it
or come between a permit and its request."""

from __future__ import annotations

import base64
import logging
import time
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadFailedError, IgnoreRequest
from scrapy.http import Headers, Response, TextResponse
from scrapy.http.request import NO_CALLBACK
from scrapy.responsetypes import responsetypes
from scrapy.utils.httpobj import urlparse_cached

from knigge._errors import Error, InvalidError
from knigge._native import No, Outcome, Permit, Wait
from knigge._types import has_code, is_from_network, summary, unanswered
from knigge.scrapy._crawl import Crawl, logger
from knigge.scrapy._queue import Queue
from knigge.scrapy._waiting import Parked

# The key in `meta` of the permit for a control file that is read again.
PERMIT = "_knigge_permit"

_STORE_POLL_SECONDS = 1

_OUTCOMES: WeakKeyDictionary[Request, Outcome] = WeakKeyDictionary()


class Refused(IgnoreRequest):
    """The request may not be sent, or nothing of its answer may be seen."""


def outcome_of(response: Response) -> Outcome | None:
    """The outcome behind a response, with the page as the gate keeps it."""
    return None if response.request is None else _OUTCOMES.get(response.request)


class Handler(BaseDownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._crawl = Crawl.of(crawler)

    async def download_request(self, request: Request) -> Response:
        crawl, proxy = self._crawl, _proxy_of(request)
        if isinstance(permit := request.meta.pop(PERMIT, None), Permit):
            self._count(await crawl.run(lambda: permit.send(proxy=proxy)))
            return Response(request.url, status=204)
        request.meta["knigge"] = unanswered([])
        if request.method != "GET":
            crawl.count("refused/not_get")
            logger.warning("Only GET is permitted, so %s is not sent.", request)
            raise Refused(f"Only GET is permitted, not {request.method}.")
        failure = None
        while True:
            started = time.monotonic()
            step = await self._fetch(request, proxy)
            if isinstance(step, Outcome):
                request.meta["download_latency"] = time.monotonic() - started
                self._count(step)
                if step.done:
                    return self._respond(request, step)
                failure = step if _is_failure(step) else None
                continue
            if failure and isinstance(step, Wait) and step.seconds > crawl.max_wait:
                # Its retry is for a later run, so this one hears of it.
                return self._respond(request, failure)
            reasons = step.reasons
            request.meta["knigge"] = unanswered(reasons)
            if isinstance(step, No):
                crawl.count(f"refused/{reasons[0]['code']}")
                logger.debug("Refused %s: %s", request, summary(reasons))
                raise Refused(summary(reasons))
            crawl.count(f"waited/{reasons[0]['code']}")
            if step.seconds > crawl.max_wait:
                self._announce(request, step)
            await self._wait(request, step.seconds, step.holds_origin, summary(reasons))

    async def _fetch(self, request: Request, proxy: str | None) -> Outcome | Wait | No:
        crawl = self._crawl
        while True:
            started = time.monotonic()
            try:
                step = await crawl.fetch(request.url, proxy)
            except InvalidError:
                raise
            except Error as error:
                if error.transient:
                    crawl.on_trouble("error", str(error), started)
                else:
                    crawl.give_up("error", str(error))
                await self._wait(request, _STORE_POLL_SECONDS, True, str(error))
            else:
                crawl.on_recovery("error")
                return step

    async def _wait(self, request: Request, seconds: float, holds_origin: bool, why: str) -> None:
        if (queue := self._queue_of(request)) is not None:
            queue.take_back(request, seconds, holds_origin)
            raise Parked
        # Whoever has asked the engine directly is waiting for an answer.
        if seconds <= self._crawl.max_wait:
            await self._crawl.sleep(request, seconds)
        if seconds > self._crawl.max_wait or self._crawl.is_closing():
            logger.warning("%s is not sent: %s", request, why)
            raise Refused(why)

    def _queue_of(self, request: Request) -> Queue | None:
        queues = [] if self._crawl.is_shell() else self._crawl.queues
        return next((queue for queue in queues if queue.gave_out(request)), None)

    def _announce(self, request: Request, wait: Wait) -> None:
        """A later run may skip every page, so of those only the first is told."""
        code = wait.reasons[0]["code"]
        is_first = self.crawler.stats.get_value(f"knigge/waited/{code}") == 1
        level = logging.INFO if wait.holds_origin or is_first else logging.DEBUG
        logger.log(level, "%s is left waiting: %s", request, summary(wait.reasons))

    def _count(self, outcome: Outcome) -> None:
        crawl, reasons = self._crawl, outcome.reasons
        crawl.count("control_files" if outcome.control_file else "requests")
        crawl.count(f"answered/{reasons[0]['code']}")
        if has_code(reasons, "own_outage"):
            crawl.on_trouble("outage", summary(reasons), time.monotonic())
        else:
            crawl.on_recovery("outage")

    def _respond(self, request: Request, outcome: Outcome) -> Response:
        # A long rest is left to the next question, whose answer says why.
        queue = self._queue_of(request)
        if queue is not None and 0 < outcome.rest <= self._crawl.max_wait:
            queue.rest(request, outcome.rest)
        decision = request.meta["knigge"] = outcome.decision
        _OUTCOMES[request] = outcome
        self._crawl.count(f"kept/{decision['store']}")
        view = outcome.view
        # A media pipeline would save a page that was cut down as the file.
        if view and (view.whole or view.status >= 300 or request.callback is not NO_CALLBACK):
            headers = Headers()
            for name, value in view.headers:
                headers.appendlist(name, value)
            kind = responsetypes.from_args(headers=headers, url=request.url, body=view.body)
            return kind(request.url, status=view.status, headers=headers, body=view.body)
        reasons = decision["reasons"]
        if urlparse_cached(request).path == "/robots.txt" and has_code(reasons, "excluded_type"):
            # A SitemapSpider asks for it to learn these.
            lines = "".join(f"Sitemap: {url}\n" for url in outcome.found)
            return TextResponse(request.url, body=lines, encoding="utf-8")
        raise (DownloadFailedError if is_from_network(reasons) else Refused)(summary(reasons))


def _is_failure(outcome: Outcome) -> bool:
    """Whether the page itself has failed. A host that asks for a pause has not."""
    if outcome.control_file or has_code(outcome.reasons, "own_outage"):
        return False
    view = outcome.view
    return view.status >= 500 and view.status != 503 if view else is_from_network(outcome.reasons)


def _proxy_of(request: Request) -> str | None:
    """Scrapy's middleware has moved the login from the proxy's URL into a header."""
    proxy: str | None = request.meta.get("proxy")
    scheme, _, login = (request.headers.get("Proxy-Authorization") or b"").partition(b" ")
    if not proxy or scheme.lower() != b"basic":
        return proxy or None
    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    return f"{parts.scheme}://{base64.b64decode(login).decode('latin-1')}@{parts.netloc}"
