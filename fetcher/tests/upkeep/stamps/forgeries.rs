//! What the holder of the key can no longer do once a checkpoint is stamped.

use std::collections::BTreeMap;

use knigge::policy::log::{
    Anchor, Chain, Checkpoint, Digest, Export, Heads, Link, SigningKey, Stamp,
};
use knigge::policy::{Engine, Scope, Site, Task, Timestamp};
use serde_json::{Value, json};

use super::tsa::{EC, Tsa};
use super::{fails, integrity, passes};
use crate::bot::profile;
use crate::keeper::audit;

/// A time on 3 March 2026.
pub fn at(time: &str) -> Timestamp {
    format!("2026-03-03T{time}Z").parse().unwrap()
}

/// An operator who writes, and signs, whatever log they like.
#[derive(Clone)]
pub struct Operator {
    engine: Engine,
    key: SigningKey,
    chains: BTreeMap<&'static str, Vec<Link>>,
    checkpoints: Vec<Checkpoint>,
    /// Each with the heads that it covers.
    stamps: Vec<(Stamp, Vec<Chain>)>,
    /// Whether to leave out the anchors that no longer fit.
    hides: bool,
}

fn head(site: &str, links: &[Link]) -> Chain {
    links.last().map_or(Chain::new(site), |last| Chain::resume(site, last.seq(), last.hash()))
}

impl Operator {
    pub fn new() -> Self {
        let engine = Engine::new(profile("search-index", "")).unwrap();
        let (chains, checkpoints, stamps, hides) = Default::default();
        Self { engine, key: SigningKey::from_seed(&[3; 32]), chains, checkpoints, stamps, hides }
    }

    /// Adds one entry.
    pub fn log(mut self, site: &'static str, time: &str) -> Self {
        let task = Task::seed(format!("https://{site}/").parse().unwrap(), Scope::Host);
        let decision = self.engine.decide(&mut Site::new(site), &task, at(time));
        let links = self.chains.entry(site).or_default();
        links.push(head(site, links).append(&decision.effects().records()[0], [0; 16]));
        self
    }

    fn cut(mut self, site: &str, entries: usize) -> Self {
        self.chains.get_mut(site).unwrap().truncate(entries);
        self.chains.retain(|_, links| !links.is_empty());
        self
    }

    fn sign(&mut self, time: Timestamp) -> (Checkpoint, Vec<Chain>) {
        let chains = Vec::from_iter(self.chains.iter().map(|(site, links)| head(site, links)));
        let last = self.checkpoints.last();
        let checkpoint = Checkpoint::sign(&Heads::from_iter(&chains), last, &self.key, time);
        self.checkpoints.push(checkpoint.clone());
        (checkpoint, chains)
    }

    /// Signs a checkpoint with this date, and has `token` answer the query for it.
    pub fn stamp_with(
        mut self,
        tsa: &Tsa,
        time: Timestamp,
        token: impl Fn(&[u8]) -> Vec<u8>,
    ) -> Self {
        let (checkpoint, chains) = self.sign(time);
        let stamp = Stamp::new(&checkpoint, token(&tsa.query(checkpoint.digest()))).unwrap();
        self.stamps.push((stamp, chains));
        self
    }

    pub fn stamp(self, tsa: &Tsa, time: &str) -> Self {
        self.stamp_with(tsa, at(time), |query| tsa.token_at(query, at(time), "tsa", "-cades"))
    }

    /// All chains, or one.
    pub fn export(&self, only: Option<&str>) -> String {
        let mut this = self.clone();
        let (last, chains) = this.sign(self.checkpoints.last().map_or(at("23:00"), Checkpoint::at));
        let heads = Heads::from_iter(&chains);
        let mut export = Export::new(&self.key, &heads, &last, only.is_none());
        let mut lines = vec![export.header()];
        lines.extend(this.checkpoints.iter().map(|it| export.checkpoint(it)));
        lines.extend(self.stamps.iter().map(|(stamp, _)| export.stamp(stamp)));
        lines.extend(self.engine.logged_profiles().map(|text| export.profile(text)));
        for (index, chain) in chains.iter().enumerate() {
            if only.is_none_or(|site| site == chain.site()) {
                lines.push(export.site(index, chain));
                for link in &self.chains[chain.site()] {
                    lines.push(export.entry(link));
                    let anchors = self.anchors(chain.site(), link, only.is_some());
                    lines.extend(anchors.iter().map(|anchor| export.anchor(anchor)));
                }
            }
        }
        lines.push(export.end());
        lines.join("\n")
    }

    fn anchors(&self, site: &str, after: &Link, proves: bool) -> Vec<Anchor> {
        let anchor = |(stamp, chains): &(Stamp, Vec<Chain>)| {
            let index =
                chains.iter().position(|it| (it.site(), it.entries()) == (site, after.seq()))?;
            let anchor = Anchor::new(stamp.checkpoint().number(), chains[index].clone());
            let anchor =
                if proves { anchor.proven(&Heads::from_iter(chains), index) } else { anchor };
            (!self.hides || chains[index].head() == after.hash()).then_some(anchor)
        };
        self.stamps.iter().filter_map(anchor).collect()
    }
}

const A: &str = "a.example";
const B: &str = "b.example";
const C: &str = "c.example";

fn honest(tsa: &Tsa) -> Operator {
    let first = Operator::new().log(B, "09:00").log(C, "09:30").stamp(tsa, "10:00");
    first.log(A, "10:30").log(B, "11:00").stamp(tsa, "12:00").log(C, "12:30")
}

#[test]
fn an_honest_log_shows_what_is_stamped_and_how_soon() {
    let tsa = Tsa::new(EC);
    let operator = honest(&tsa);
    let stamps = serde_json::to_value(integrity(operator.export(None), &tsa).stamps).unwrap();
    let expected = serde_json::json!({
        "tokens": 2, "checked": true, "verified": 2, "foreign": 0, "authority": "CN=tsa",
        "first": "2026-03-03T10:00:00Z", "last": "2026-03-03T12:00:00Z", "unstamped": 1,
        "longest_wait_seconds": 5400, "faults": {"count": 0, "listed": []},
    });
    assert_eq!(stamps, expected);
    assert_eq!(
        [A, B, C].map(|it| passes(operator.export(Some(it)), &tsa)),
        [(2, 0), (2, 0), (2, 1)]
    );
    // What no token covers yet is still the operator's to change.
    assert_eq!(passes(operator.cut(C, 1).log(C, "12:45").export(None), &tsa), (2, 1));
}

#[test]
fn a_stamped_prefix_cannot_be_rewritten_even_under_a_new_token() {
    let tsa = Tsa::new(EC);
    let forged = honest(&tsa).cut(B, 1).log(B, "12:05");
    for mut forged in [forged.clone(), forged.stamp(&tsa, "13:00")] {
        fails(forged.export(None), &tsa, "stamped with checkpoint 2: one was rewritten");
        fails(forged.export(Some(B)), &tsa, "first 2 entries of b.example are not those");
        forged.hides = true;
        fails(forged.export(None), &tsa, "stamped with checkpoint 2: one was rewritten");
        fails(forged.export(Some(B)), &tsa, "how much of b.example was stamped with checkpoint 2");
    }
    let anew = Operator { hides: true, ..honest(&tsa).cut(B, 0).log(B, "09:01") };
    fails(anew.export(Some(B)), &tsa, "the stamped checkpoint of 2026-03-03T12:00:00Z lacks it");
}

#[test]
fn a_stamped_chain_can_be_neither_dropped_nor_cut_back() {
    let tsa = Tsa::new(EC);
    fails(honest(&tsa).cut(A, 0).export(None), &tsa, "stamped with checkpoint 2");
    fails(honest(&tsa).cut(C, 0).export(None), &tsa, "stamped with checkpoint 1");
    let cut = honest(&tsa).cut(B, 1);
    for cut in [cut.clone(), cut.stamp(&tsa, "13:00")] {
        fails(cut.export(None), &tsa, "stamped with checkpoint 2");
        fails(cut.export(Some(B)), &tsa, "how much of b.example was stamped with checkpoint 2");
    }
}

#[test]
fn an_entry_is_dated_within_ten_minutes_of_the_stamps_around_it() {
    let tsa = Tsa::new(EC);
    let start = honest(&tsa);
    for only in [None, Some(A)] {
        let with = |time| start.clone().log(A, time).stamp(&tsa, "13:00").export(only);
        assert_eq!([with("11:50"), with("13:10")].map(|log| passes(log, &tsa)), [(3, 0); 2]);
        fails(
            with("11:49:59"),
            &tsa,
            "entry 2 of a.example is dated 2026-03-03T11:49:59Z, but the",
        );
        fails(with("13:10:01"), &tsa, "13:10:01Z, but was stamped at 2026-03-03T13:00:00Z");
        fails(start.clone().log(A, "11:00").export(only), &tsa, "12:00:00Z lacks it");
    }
}

#[test]
fn a_checkpoint_that_was_dated_ahead_and_stamped_late_covers_no_later_entry() {
    let tsa = Tsa::new(EC);
    let forged = Operator::new().log(A, "14:00").stamp(&tsa, "15:00").stamp(&tsa, "10:00");
    fails(forged.export(None), &tsa, "14:00:00Z, but was stamped at 2026-03-03T10:00:00Z");
}

#[test]
fn a_checkpoint_is_dated_within_ten_minutes_of_its_token() {
    let tsa = Tsa::new(EC);
    let dated = |time| {
        let token = |query: &[u8]| tsa.token_at(query, at("12:00"), "tsa", "-cades");
        Operator::new().log(A, "09:00").stamp_with(&tsa, at(time), token).export(None)
    };
    assert_eq!([dated("11:50"), dated("12:10")].map(|log| passes(log, &tsa)), [(1, 0); 2]);
    for time in ["11:49:59", "12:10:01"] {
        fails(dated(time), &tsa, &format!("checkpoint 1 is dated 2026-03-03T{time}Z, but was"));
    }
}

#[test]
fn a_token_that_the_operator_leaves_out_shows_only_as_a_longer_wait() {
    let tsa = Tsa::new(EC);
    let mut operator = honest(&tsa);
    operator.stamps.remove(0);
    let integrity = integrity(operator.export(None), &tsa);
    assert!(integrity.passed());
    assert_eq!(integrity.stamps.longest_wait_seconds, Some(3 * 3600));
}

#[test]
fn nobody_else_can_take_out_move_or_change_a_stamp_or_an_anchor() {
    let tsa = Tsa::new(EC);
    let operator = honest(&tsa);
    let log = operator.export(Some(B));
    let without =
        |words: &str| Vec::from_iter(log.lines().filter(|line| !line.contains(words))).join("\n");
    fails(without(r#"{"checkpoint":1,"#), &tsa, "the signature on this export does not fit");
    fails(without(r#""stamp":{"checkpoint":1,"#), &tsa, "has an anchor of b.example, but no stamp");
    fails(without(r#""anchor":{"checkpoint":2,"#), &tsa, "nothing shows how much");
    fails(log.replace(r#"1,"entries":1"#, r#"1,"entries":2"#), &tsa, "out of place");
    fails(log.replace(r#""token":"M"#, r#""token":"!"#), &tsa, "it is not base64");
    fails(log.replace(r#""token":"M"#, r#""token":"N"#), &tsa, "the token is malformed");
    fails(log.replace(r#"1,"digest""#, r#"2,"digest""#), &tsa, "no such checkpoint");
    let first = log.lines().find(|line| line.starts_with(r#"{"stamp""#)).unwrap();
    fails(log.replace(first, &format!("{first}\n{first}")), &tsa, "out of order");
    fails(log.replace(r#"{"end""#, &format!("{first}\n{{\"end\"")), &tsa, "after the first chain");
    let proof = log.split(r#""entries":1"#).nth(1).unwrap().lines().next().unwrap();
    fails(log.replace(proof, "}}"), &tsa, "the first 1 entries of b.example are not");
}

/// The log of `a.example` without its first `through` entries, which it says were older than
/// `before`. Its profile keeps entries for an hour.
fn cut_short(operator: &Operator, through: usize, before: &str) -> String {
    let mut operator = operator.clone();
    let links = operator.chains.get_mut("a.example").unwrap();
    let (hash, kept) = (links[through - 1].hash(), Digest::of(b"knigge-kept-1\0"));
    let expiry = json!({"through": through, "hash": hash, "before": at(before), "kept": kept});
    let mut record: Value = serde_json::from_str(links[0].content().unwrap().1).unwrap();
    (record["at"], record["event"]) = (json!(at("13:00")), json!({"log_expired": expiry}));
    links.push(head("a.example", links).append_json(record.to_string(), [0; 16]));
    let (mut lines, mut last) = (Vec::new(), Value::Null);
    for text in operator.export(None).lines() {
        let mut line: Value = serde_json::from_str(text).unwrap();
        if line["entry"]["seq"].as_u64().is_some_and(|seq| seq <= through as u64) {
            last = line["entry"]["hash"].take();
        } else if line["anchor"]["entries"].as_u64().is_some_and(|seq| seq < through as u64) {
            line["anchor"]["head"] = last.clone();
            lines.push(line.to_string());
        } else {
            lines.push(text.into());
            lines.extend(line.get("site").map(|_| json!({"expired": expiry}).to_string()));
        }
    }
    lines.join("\n")
}

#[test]
fn young_entries_cannot_be_passed_off_as_expired() {
    let (tsa, mut operator) = (Tsa::new(EC), Operator::new());
    operator.engine = Engine::new(profile("search-index", "erasure.log = '1h'")).unwrap();
    let operator = operator.log("a.example", "10:00").stamp(&tsa, "12:20");
    let operator =
        operator.log("a.example", "12:30").log("a.example", "12:40").stamp(&tsa, "12:50");
    let earlier = Operator { stamps: Vec::new(), ..operator.clone() };
    let against = |through| {
        let mut later = earlier.clone();
        later.sign(at("12:50"));
        let later = cut_short(&later, through, "12:00");
        let audit = audit(later.as_bytes(), Some(earlier.export(None).as_bytes()));
        Vec::from_iter(audit.integrity.faults.listed.into_iter().map(|fault| fault.message))
    };
    passes(cut_short(&operator, 1, "12:00"), &tsa);
    assert_eq!(against(1), [""; 0]);

    fails(cut_short(&operator, 2, "12:35"), &tsa, "sooner than its profile's `erasure.log` allows");
    fails(cut_short(&operator, 2, "12:00"), &tsa, "were dropped as older than");
    let fault = "entry 2 of a.example is dropped, but the earlier export shows that it had to stay";
    assert_eq!(against(2), [fault]);
}
