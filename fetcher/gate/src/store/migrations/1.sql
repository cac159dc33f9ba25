-- Format 1 of the state. Times are microseconds since 1970. All but the first three tables are keyed by site.

CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE profiles (digest BYTEA PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE checkpoints (number BIGINT PRIMARY KEY, checkpoint TEXT NOT NULL);

-- Whoever changes any row of a site holds the lock on its row here. `version` is drawn anew for each write.
CREATE TABLE sites (
    site TEXT PRIMARY KEY,
    version BIGINT NOT NULL,
    due BIGINT NOT NULL,
    entries BIGINT NOT NULL,
    head BYTEA NOT NULL,
    schedule TEXT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX sites_due ON sites (due);

-- `phase` is queued, answered or refused, and `reason` the code of the last answer or refusal.
-- `expires` is set while a page is stored.
CREATE TABLE tasks (
    site TEXT NOT NULL,
    id BYTEA NOT NULL,
    host TEXT NOT NULL,
    lane BIGINT NOT NULL,
    due BIGINT NOT NULL,
    phase TEXT NOT NULL,
    reason TEXT,
    expires BIGINT,
    task TEXT NOT NULL,
    PRIMARY KEY (site, id)
);
CREATE INDEX tasks_queue ON tasks (site, lane, due);
CREATE INDEX tasks_expiry ON tasks (expires) WHERE expires IS NOT NULL;

-- Tasks that a step on one site found for another. They have no key, so that adding one never waits for a lock.
CREATE TABLE inbox (site TEXT NOT NULL, host TEXT NOT NULL, place BIGINT NOT NULL, task TEXT NOT NULL);
CREATE INDEX inbox_sites ON inbox (site);

CREATE TABLE host_keys (site TEXT NOT NULL, host TEXT NOT NULL, wrapped BYTEA NOT NULL, PRIMARY KEY (site, host));
CREATE TABLE pages (
    site TEXT NOT NULL,
    id BYTEA NOT NULL,
    host TEXT NOT NULL,
    fetched BIGINT NOT NULL,
    changed BIGINT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (site, id)
);

-- An erased entry keeps only `seq`, `at`, `commitment` and `hash`.
CREATE TABLE log (
    site TEXT NOT NULL,
    seq BIGINT NOT NULL,
    at BIGINT NOT NULL,
    commitment BYTEA NOT NULL,
    hash BYTEA NOT NULL,
    erased_with TEXT,
    profile BYTEA,
    file BYTEA,
    salt BYTEA,
    payload TEXT,
    PRIMARY KEY (site, seq)
);
CREATE TABLE files (site TEXT NOT NULL, digest BYTEA NOT NULL, bytes BYTEA NOT NULL, PRIMARY KEY (site, digest));

-- How long each chain was at the last checkpoint.
CREATE TABLE sealed (site TEXT PRIMARY KEY, entries BIGINT NOT NULL);

CREATE TABLE removals (
    site TEXT NOT NULL,
    id BYTEA NOT NULL,
    keep TEXT NOT NULL,
    host TEXT NOT NULL,
    at BIGINT NOT NULL,
    line TEXT NOT NULL,
    PRIMARY KEY (site, id, keep)
);

-- `content_erased` and `purged` are set once the bytes are gone from every file; `log_erased` when the rows are.
CREATE TABLE optouts (
    site TEXT NOT NULL,
    host TEXT NOT NULL,
    subdomains BIGINT NOT NULL,
    optout TEXT NOT NULL,
    pages BIGINT NOT NULL,
    content_erased BIGINT,
    log_erased BIGINT,
    purged BIGINT,
    PRIMARY KEY (site, host, subdomains)
);
CREATE TABLE holds (site TEXT NOT NULL, host TEXT NOT NULL, PRIMARY KEY (site, host));
