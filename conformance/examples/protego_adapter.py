"""Lets `knigge-audit suite --parser` test Protego: FILE AGENT URL, exit 0 if allowed, 1 if not."""

import sys

try:
    from protego import Protego

    file, agent, url = sys.argv[1:]
    # Protego takes text, so decoding is the caller's choice. This one drops a byte order mark
    # and invalid bytes.
    with open(file, encoding="utf-8-sig", errors="ignore", newline="") as robots:
        allowed = Protego.parse(robots.read()).can_fetch(url, agent)
except Exception as error:
    # Python's own status for an exception is 1, which would be read as "disallowed".
    print(repr(error), file=sys.stderr)
    sys.exit(2)
sys.exit(0 if allowed else 1)
