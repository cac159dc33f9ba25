"""Keeps a crawler's promises, and logs the proof.

`Robots` reads a robots.txt, `Offline` judges stored pages, and `Gate` stands before each request.
`knigge.asyncio`, `knigge.httpx` and `knigge.scrapy` put the gate into those libraries.

Commits, requests and parsing release the GIL. Warnings go to the logger `knigge`.
"""

from knigge._errors import (
    ClockError,
    DamagedError,
    Error,
    InvalidError,
    IoError,
    LaterReleaseError,
    MasterKeyError,
    NoStateError,
    ProfileDiffersError,
    StoreError,
    SupersededError,
    UnavailableError,
)
from knigge._native import (
    VERSION,
    Gate,
    Judgement,
    Match,
    No,
    Offline,
    Outcome,
    Permit,
    Robots,
    View,
    Wait,
)
from knigge._types import Decision, Reason, Terms

__version__ = VERSION

__all__ = [
    "ClockError",
    "DamagedError",
    "Decision",
    "Error",
    "Gate",
    "InvalidError",
    "IoError",
    "Judgement",
    "LaterReleaseError",
    "MasterKeyError",
    "Match",
    "No",
    "NoStateError",
    "Offline",
    "Outcome",
    "Permit",
    "ProfileDiffersError",
    "Reason",
    "Robots",
    "StoreError",
    "SupersededError",
    "Terms",
    "UnavailableError",
    "View",
    "Wait",
]
