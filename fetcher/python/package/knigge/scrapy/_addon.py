"""The add-on's settings."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.conf import closest_scrapy_cfg

from knigge._errors import InvalidError
from knigge._native import Gate
from knigge.scrapy._crawl import Crawl, logger
from knigge.scrapy._download import Handler
from knigge.scrapy._links import Links
from knigge.scrapy._queue import Queue
from knigge.scrapy._rechecks import Rechecks
from knigge.scrapy._waiting import Downloader, Parking

# Above the command line's, since a new project turns some of these on.
_PRIORITY = 100

_OFF = [
    "COOKIES_ENABLED",
    # A cache would keep pages past an opt-out, and serve them without a decision.
    "HTTPCACHE_ENABLED",
    # It would follow a refresh under `nofollow`. The gate turns those that count into redirects.
    "METAREFRESH_ENABLED",
    "RETRY_ENABLED",
    "ROBOTSTXT_OBEY",
]

# The gate refuses the last two, whose handlers would reach the network past it.
_SCHEMES = ["http", "https", "ftp", "s3"]


class Addon:
    """Sends every request through the gate, and shows the spider only what may be kept."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Addon:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        _refuse_conflicts(settings)
        # Here, an error ends the process. Later, Scrapy would log it and go on.
        self._crawl = Crawl(self._crawler, _open(settings))
        self._rechecks = Rechecks(self._crawl)
        parts: dict[str, dict[Any, Any]] = {
            "DOWNLOAD_HANDLERS": dict.fromkeys(_SCHEMES, Handler),
            # No other middleware takes a wait for a failure, and none adds a link unseen.
            "DOWNLOADER_MIDDLEWARES": {Parking: 100_000},
            "SPIDER_MIDDLEWARES": {Links: 1},
        }
        for name, ours in parts.items():
            settings.set(name, {**settings.getdict(name), **ours}, _PRIORITY)
        settings.set("SCHEDULER_PRIORITY_QUEUE", Queue, _PRIORITY)
        settings.set("DOWNLOADER", Downloader, "addon")
        settings.setdict(dict.fromkeys(_OFF, False), _PRIORITY)


def _open(settings: BaseSettings) -> Gate:
    state = settings.get("KNIGGE_STATE", "knigge-state")
    # Anything else may be meant as a database's address, with a password in it.
    if not any(mark in str(state) for mark in ":="):
        state = _in_project(settings, "KNIGGE_STATE", state)
        logger.info("The gate's state is %s", state.absolute())
    files = {
        name: _in_project(settings, name, settings[name])
        for name in ["KNIGGE_PROFILE", "KNIGGE_KEY_FILE", "KNIGGE_CA_FILE"]
        if settings.get(name)
    }
    profile = files.get("KNIGGE_PROFILE")
    return Gate(
        state,
        # What is no file may be a preset.
        profile if profile and profile.exists() else settings.get("KNIGGE_PROFILE"),
        agent=settings.get("KNIGGE_AGENT"),
        contact=settings.get("KNIGGE_CONTACT"),
        key_file=files.get("KNIGGE_KEY_FILE"),
        discard_pages=settings.getbool("KNIGGE_DISCARD_PAGES"),
        allow_private=settings.getbool("KNIGGE_ALLOW_PRIVATE"),
        proxy=settings.get("KNIGGE_PROXY"),
        direct=settings.getbool("KNIGGE_DIRECT"),
        ca_file=files.get("KNIGGE_CA_FILE"),
        bind=_bind(settings),
    )


def _bind(settings: BaseSettings) -> str | None:
    """Scrapy's own setting is an address, or an address and a port."""
    given = settings.get("DOWNLOAD_BIND_ADDRESS") or None
    if given is None or isinstance(given, str):
        return given
    if len(given) != 2 or given[1] != 0:
        raise InvalidError(
            "Knigge's client chooses its port: give DOWNLOAD_BIND_ADDRESS the port 0"
        )
    return str(given[0])


def _in_project(settings: BaseSettings, name: str, path: str) -> Path:
    """Scrapy runs in any folder of a project, and a new state there would know no opt-out."""
    is_typed = settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"]
    return Path(path) if is_typed else Path(closest_scrapy_cfg()).parent / path


def _refuse_conflicts(settings: BaseSettings) -> None:
    """To ignore these would send requests another way than the operator believes."""
    for scheme in ["http", "https"]:
        handler = settings.getdict("DOWNLOAD_HANDLERS").get(scheme) or Handler
        path = handler if isinstance(handler, str) else handler.__module__
        if not path.startswith(("scrapy.", "knigge.")):
            raise InvalidError(
                f"Knigge sends each request itself, so {path} cannot be used: remove it from "
                "DOWNLOAD_HANDLERS, or drive that client with knigge.Gate"
            )
