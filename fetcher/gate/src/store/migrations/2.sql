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
CREATE TABLE expiries (site TEXT PRIMARY KEY, next BIGINT NOT NULL, expiry TEXT);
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
