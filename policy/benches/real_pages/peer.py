"""Prints what trafilatura extracts from each page in a folder, as JSON by file name."""

import json
import sys
import time
from pathlib import Path

import trafilatura  # type: ignore[import-not-found, unused-ignore]


def extract(html: bytes) -> dict[str, str | float | None]:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        text = trafilatura.extract(html, include_comments=False)
        seconds.append(time.perf_counter() - start)
    return {
        "text": text or "",
        "date": trafilatura.extract_metadata(html).date,
        "seconds": min(seconds),
    }


json.dump(
    {path.name: extract(path.read_bytes()) for path in Path(sys.argv[1]).glob("*.html")},
    sys.stdout,
)
