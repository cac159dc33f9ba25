-- Format 2 of the state. Opt-outs, holds and selections go by hostname.

-- Each host that a site has queued or logged, until its entries are erased. A host that the suffix list has moved has a
-- row for each site. `reversed` is as in `com.example.www.`, so that the hosts under a name are one range.
CREATE TABLE hosts (reversed TEXT NOT NULL, site TEXT NOT NULL, PRIMARY KEY (reversed, site));

CREATE INDEX pages_hosts ON pages (host);

-- An opt-out in one site, as the policy's `Erasure` saves itself. `is_finished` spares a purge those that are done with.
-- `number` counts the revoked ones before it.
CREATE TABLE erasures (
    host TEXT NOT NULL,
    subdomains BIGINT NOT NULL,
    site TEXT NOT NULL,
    number BIGINT NOT NULL DEFAULT 0,
    is_finished BIGINT NOT NULL,
    erasure TEXT NOT NULL,
    PRIMARY KEY (host, subdomains, site, number)
);
CREATE INDEX erasures_unfinished ON erasures (site) WHERE is_finished = 0;

-- The RFC 3161 token of the checkpoint with this `number`, which was signed `at`.
CREATE TABLE stamps (number BIGINT PRIMARY KEY, at BIGINT NOT NULL, token BYTEA NOT NULL);

-- The head of a chain in that checkpoint. It holds for each later stamp until the chain's next row.
CREATE TABLE anchors (
    site TEXT NOT NULL,
    number BIGINT NOT NULL,
    entries BIGINT NOT NULL,
    hash BYTEA NOT NULL,
    PRIMARY KEY (site, number)
);
CREATE INDEX anchors_numbers ON anchors (number);

-- `site` is the chain that recorded the hold. Format 1 kept no time.
ALTER TABLE holds ADD COLUMN since BIGINT NOT NULL DEFAULT 0;

-- An erasure or restriction of single pages, as the policy's `Order` saves itself.
CREATE TABLE orders (
    site TEXT NOT NULL,
    id TEXT NOT NULL,
    is_finished BIGINT NOT NULL,
    saved TEXT NOT NULL,
    PRIMARY KEY (site, id)
);
CREATE INDEX orders_unfinished ON orders (site) WHERE is_finished = 0;

-- `expiry` stands for the entries that a chain has dropped, and `next` is the entry whose age calls for the next cut.
-- That entry is no older than `since`.
CREATE TABLE expiries (site TEXT PRIMARY KEY, next BIGINT NOT NULL, since BIGINT NOT NULL, expiry TEXT);
CREATE INDEX expiries_times ON expiries (since);
INSERT INTO expiries (site, next, since) SELECT site, 1, 0 FROM sites;
-- The hash of the chain's last signed entry, if that entry has expired.
ALTER TABLE sealed ADD COLUMN head BYTEA;

-- `standing` is the number of the policy's `Standing`. Only a page that is no copy has its `fingerprint` here.
ALTER TABLE tasks ADD COLUMN standing BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN fingerprint BIGINT;
CREATE INDEX tasks_fingerprints ON tasks (site, fingerprint) WHERE fingerprint IS NOT NULL;
ALTER TABLE tasks ADD COLUMN shape BIGINT;
CREATE INDEX tasks_shapes ON tasks (site, shape) WHERE shape IS NOT NULL;

-- `address` and `content` are the keys of a stored page's likeness.
ALTER TABLE tasks ADD COLUMN address BIGINT;
CREATE INDEX tasks_addresses ON tasks (site, address) WHERE address IS NOT NULL;
ALTER TABLE tasks ADD COLUMN content BIGINT;
CREATE INDEX tasks_contents ON tasks (site, content) WHERE content IS NOT NULL;
-- It is 1 while another page is stored in place of this one.
ALTER TABLE tasks ADD COLUMN is_copy BIGINT;
CREATE INDEX tasks_copies ON tasks (site, id) WHERE is_copy IS NOT NULL;

-- When control files are read again between visits. `due` is for the queue alone.
ALTER TABLE sites ADD COLUMN recheck BIGINT;
CREATE INDEX sites_rechecks ON sites (recheck) WHERE recheck IS NOT NULL;

-- `queued` counts the URLs that wait, by host and lane. `has_stops` is 1 if a host was paused or at rest at the last write.
-- `is_signed` is 1 only if the last checkpoint covers the whole chain.
ALTER TABLE sites ADD COLUMN queued TEXT;
CREATE INDEX sites_waiting ON sites (due, site) WHERE queued IS NOT NULL;
ALTER TABLE sites ADD COLUMN has_stops BIGINT NOT NULL DEFAULT 1;
CREATE INDEX sites_stops ON sites (site) WHERE has_stops = 1;
ALTER TABLE sites ADD COLUMN is_signed BIGINT NOT NULL DEFAULT 0;
CREATE INDEX sites_unsigned ON sites (is_signed) WHERE is_signed = 0;

-- A chain's `place` among the heads, and the `number` of a checkpoint since which it has not grown.
ALTER TABLE sealed ADD COLUMN place BIGINT;
ALTER TABLE sealed ADD COLUMN number BIGINT NOT NULL DEFAULT 1;
CREATE INDEX sealed_numbers ON sealed (number);
CREATE TABLE tree (level BIGINT NOT NULL, number BIGINT NOT NULL, hashes BYTEA NOT NULL, PRIMARY KEY (level, number));

-- The JSON of a record is now `packed`, but for its end, which many share.
ALTER TABLE log ADD COLUMN packed BYTEA;
ALTER TABLE log ADD COLUMN author BIGINT;
CREATE TABLE authors (id BIGINT PRIMARY KEY, profile BYTEA, text TEXT NOT NULL);

-- A count of the whole state is the sum of its shards. `name` is `entries`, `pages`, `hosts` (with queued URLs) or a phase.
CREATE TABLE tallies (
    shard BIGINT NOT NULL,
    name TEXT NOT NULL,
    reason TEXT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (shard, name, reason)
);
INSERT INTO tallies SELECT 0, 'entries', '', COALESCE(SUM(entries), 0) FROM sites;
INSERT INTO tallies SELECT 0, 'pages', '', COUNT(expires) FROM tasks;
INSERT INTO tallies SELECT 0, 'hosts', '', COUNT(*) FROM (SELECT DISTINCT site, host FROM tasks WHERE phase = 'queued') waiting;
INSERT INTO tallies SELECT 0, phase, '', COUNT(*) FROM tasks WHERE phase = 'queued' GROUP BY phase;
INSERT INTO tallies SELECT 0, phase, COALESCE(reason, ''), COUNT(*) FROM tasks WHERE phase <> 'queued' GROUP BY phase, reason;
DELETE FROM tallies WHERE amount = 0;
