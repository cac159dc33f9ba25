"""An exception for each kind of error."""


class Error(Exception):
    """Something has failed, and nothing may be requested."""

    transient: bool = False
    """Whether trying again later may succeed."""


class InvalidError(Error, ValueError):
    """An argument, an option or a file that the caller named cannot be used."""


class NoStateError(Error):
    """There is no state at that place, and no profile to start one with."""


class ProfileDiffersError(Error):
    """The state runs under another profile. `knigge reload` replaces it."""


class MasterKeyError(Error):
    """The master key is missing, unreadable or another state's."""


class ClockError(Error):
    """The clock contradicts the times that the state has recorded."""


class UnavailableError(Error):
    """The store is locked or out of reach for now."""


class StoreError(Error):
    """The store has refused something, as when its disk is full or a login fails."""


class SupersededError(Error):
    """The state has moved to a database, or another build has taken it over."""


class LaterReleaseError(Error):
    """A later release has written the state."""


class DamagedError(Error):
    """The state is not as it was written."""


class IoError(Error):
    """A file or another service of the system has failed."""


_KINDS: dict[str, type[Error]] = {
    "invalid": InvalidError,
    "no_state": NoStateError,
    "profile_differs": ProfileDiffersError,
    "master_key": MasterKeyError,
    "clock": ClockError,
    "unavailable": UnavailableError,
    "store": StoreError,
    "superseded": SupersededError,
    "later_release": LaterReleaseError,
    "damaged": DamagedError,
    "io": IoError,
}


def of_kind(kind: str, message: str, transient: bool) -> Error:
    error = _KINDS.get(kind, Error)(message)
    error.transient = transient
    return error
