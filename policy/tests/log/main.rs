//! The exported log against its specification, `docs/log.md`. What tampering does is tested with
//! `knigge-audit verify`.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use ed25519_dalek::{Signature, VerifyingKey};
use knigge_policy::log::{
    Chain, Checkpoint, Export, Heads, Item, Link, Prepared, Reader, Replay, Replayed, SigningKey,
};
use knigge_policy::{Engine, Head, Profile, Scope, Site, Task, Timestamp, Verdict};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// A log as the first release wrote it. It is never written anew: every later release must still
/// read it.
const FORMAT_1: &str = include_str!("format-1.jsonl");

/// Two checkpoints over `count` sites, each of which has read its robots.txt and refused a page.
/// The first site has opted out and is erased.
fn export(count: usize, only: Option<usize>) -> Vec<String> {
    let profile = Profile::preset("search-index").unwrap().with_token("ExampleBot").unwrap();
    let engine = Engine::new(profile.with_url("https://example.org/bot").unwrap()).unwrap();
    let (key, now): (_, Timestamp) =
        (SigningKey::from_seed(&[7; 32]), "2026-03-03T12:00:00.5Z".parse().unwrap());
    let robots = b"User-agent: *\nDisallow: /";
    let crawl = |number: usize| {
        let page =
            Task::seed(format!("https://site{number}.example/").parse().unwrap(), Scope::Host);
        let (mut site, mut chain, mut records) =
            (Site::new(page.site()), Chain::new(page.site()), Vec::new());
        let mut decide = |site: &mut Site, task: &Task| {
            let decision = engine.decide(site, task, now);
            records.extend_from_slice(decision.effects().records());
            decision.into_verdict()
        };
        let Verdict::FetchFirst(file) = decide(&mut site, &page) else {
            panic!("robots.txt comes first")
        };
        let Verdict::Allow(ticket) = decide(&mut site, &file) else {
            panic!("robots.txt is allowed")
        };
        let answer = ticket.answered(&Head::new(200, [("content-type", "text/plain")]), robots);
        records.extend_from_slice(engine.settle(&mut site, &answer, now).effects().records());
        records.extend_from_slice(engine.decide(&mut site, &page, now).effects().records());
        if number == 0 {
            let (opt_out, record) = engine.opt_out(&mut site, page.hostname(), false, now).unwrap();
            records.extend([record, engine.content_erased(&site, &opt_out, 0, now)]);
            records.extend(engine.erase_log(&mut site, &opt_out, &[1, 2, 3, 4], now));
        }
        let mut links: Vec<Link> = records
            .iter()
            .map(|record| chain.append(record, [chain.entries() as u8; 16]))
            .collect();
        for link in links.iter_mut().take(if number == 0 { 4 } else { 0 }) {
            *link = Link::new(link.seq(), link.commitment(), link.hash(), None);
        }
        (chain, links)
    };
    let chains: Vec<_> = (0..count).map(crawl).collect();
    let heads: Heads = chains.iter().map(|(chain, _)| chain).collect();
    let first = Checkpoint::sign(&Heads::from_iter::<[Chain; 0]>([]), None, &key, now);
    let last = Checkpoint::sign(&heads, Some(&first), &key, now);
    let mut export = Export::new(&key, &heads, &last, only.is_none());
    let mut lines = vec![export.header(), export.checkpoint(&first), export.checkpoint(&last)];
    lines.extend(engine.logged_profiles().map(|text| export.profile(text)));
    for (index, (chain, links)) in
        chains.iter().enumerate().filter(|(index, _)| only.is_none_or(|only| only == *index))
    {
        lines.push(export.site(index, chain));
        lines.extend((index > 0).then(|| export.file(robots)));
        lines.extend(links.iter().map(|link| export.entry(link)));
    }
    lines.push(export.end());
    lines
}

/// Reads a log without a fault, and returns what the replay makes of each entry that is not erased.
fn read<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<Replayed> {
    let (mut reader, mut replay, mut replayed) = (Reader::default(), Replay::default(), Vec::new());
    for line in lines {
        let item = reader.read(line).unwrap();
        let result = replay.step(&item);
        replayed.extend(
            matches!(item, Item::Entry(entry) if entry.record().is_some()).then_some(result),
        );
    }
    reader.finish().unwrap();
    assert_eq!(reader.take_faults(), []);
    replayed
}

fn hash(parts: &[&[u8]]) -> Vec<u8> {
    Sha256::digest(parts.concat()).to_vec()
}

fn bytes(hex: &Value) -> Vec<u8> {
    hex::decode(hex.as_str().unwrap()).unwrap()
}

fn u64_be(number: &Value) -> [u8; 8] {
    number.as_u64().unwrap().to_be_bytes()
}

/// RFC 6962 2.1, which splits at the largest power of two and so has the shape that pairing level
/// by level gives.
fn root(leaves: &[Vec<u8>]) -> Vec<u8> {
    match leaves {
        [] => hash(&[]),
        [leaf] => leaf.clone(),
        _ => {
            let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
            hash(&[&[1], &root(left), &root(right)])
        }
    }
}

fn root_by_proof(mut node: Vec<u8>, proof: &Value, mut width: u64) -> Vec<u8> {
    let (mut index, mut path) =
        (proof["index"].as_u64().unwrap(), proof["path"].as_array().unwrap().iter().map(bytes));
    while width > 1 {
        if index % 2 == 1 {
            node = hash(&[&[1], &path.next().unwrap(), &node]);
        } else if index + 1 < width {
            node = hash(&[&[1], &node, &path.next().unwrap()]);
        }
        (index, width) = (index / 2, width.div_ceil(2));
    }
    node
}

/// Recomputes every digest and signature by the formulas of the specification, with none of the
/// crate's code.
fn check_by_specification(lines: &[&str]) {
    #[derive(serde::Deserialize)]
    struct Raw<T> {
        #[serde(alias = "record")]
        entry: T,
    }
    let header = &serde_json::from_str::<Value>(lines[0]).unwrap()["knigge_log"];
    let key = VerifyingKey::from_bytes(&bytes(&header["public_key"]).try_into().unwrap()).unwrap();
    let signs = |message: &[u8], line: &Value| {
        key.verify_strict(message, &Signature::from_slice(&bytes(&line["signature"])).unwrap())
    };
    let (mut checkpoint, mut signed, mut leaves) = (json!({}), vec![0; 32], Vec::new());
    let (mut site, mut head) = (json!({}), Vec::new());
    for text in &lines[1..] {
        let value: Value = serde_json::from_str(text).unwrap();
        let (kind, line) = value.as_object().unwrap().iter().next().unwrap();
        let string = |field: &str| line[field].as_str().unwrap();
        match kind.as_str() {
            "checkpoint" => {
                let at =
                    string("at").parse::<jiff::Timestamp>().unwrap().as_microsecond().to_be_bytes();
                let (number, sites) = (u64_be(&line["number"]), u64_be(&line["sites"]));
                assert_eq!(
                    line["previous"],
                    if line["number"] == 1 { Value::Null } else { hex::encode(&signed).into() }
                );
                signed = hash(&[
                    b"knigge-checkpoint-1\0",
                    &number,
                    &at,
                    &sites,
                    &bytes(&line["root"]),
                    &signed,
                ]);
                signs(&signed, line).unwrap();
                checkpoint = line.clone();
            }
            "profile" => assert_eq!(hash(&[string("text").as_bytes()]), bytes(&line["digest"])),
            "file" => assert_eq!(
                hash(&[&BASE64_STANDARD.decode(string("base64")).unwrap()]),
                bytes(&line["digest"])
            ),
            "site" => {
                let leaf = hash(&[
                    &[0],
                    &bytes(&line["head"]),
                    &u64_be(&line["entries"]),
                    string("name").as_bytes(),
                ]);
                if header["complete"] == false {
                    let width = checkpoint["sites"].as_u64().unwrap();
                    assert_eq!(
                        root_by_proof(leaf.clone(), &line["proof"], width),
                        bytes(&checkpoint["root"])
                    );
                }
                leaves.push(leaf);
                (site, head) =
                    (line.clone(), hash(&[b"knigge-chain-1\0", string("name").as_bytes()]));
            }
            "entry" | "erased" => {
                let commitment = match serde_json::from_str::<Raw<Raw<Box<RawValue>>>>(text) {
                    Ok(raw) => hash(&[&bytes(&line["salt"]), raw.entry.entry.get().as_bytes()]),
                    Err(_) => bytes(&line["commitment"]),
                };
                head = hash(&[&head, &u64_be(&line["seq"]), &commitment]);
                assert_eq!(head, bytes(&line["hash"]));
                assert_eq!(line["seq"] == site["entries"], head == bytes(&site["head"]));
            }
            _ => {
                let is_complete = header["complete"] == true;
                assert!(!is_complete || root(&leaves) == bytes(&checkpoint["root"]));
                let start = hash(&[b"knigge-export-1\0", &signed, &[is_complete.into()]]);
                signs(&leaves.iter().fold(start, |digest, leaf| hash(&[&digest, leaf])), line)
                    .unwrap();
                assert_eq!((kind.as_str(), &line["sites"]), ("end", &leaves.len().into()));
            }
        }
    }
}

#[test]
fn every_export_follows_the_specification_and_reads_back() {
    for count in 0..=7 {
        for only in (0..count).map(Some).chain([None]) {
            let lines = export(count, only);
            let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
            check_by_specification(&lines);
            read(lines);
        }
    }
}

#[test]
fn a_log_of_format_1_is_still_intact() {
    check_by_specification(&FORMAT_1.lines().collect::<Vec<_>>());
    assert_eq!(read(FORMAT_1.lines()).len(), 4 + 2 * 4);
}

#[test]
fn the_replay_gives_each_decision_and_knows_none_after_an_erasure() {
    let replayed = read(export(2, None).iter().map(String::as_str));
    assert_eq!(
        replayed[..4],
        [Replayed::Unknown, Replayed::NoDecision, Replayed::NoDecision, Replayed::NoDecision]
    );
    assert_eq!(replayed[4..], [const { Replayed::Same }; 4]);
}

#[test]
fn equal_records_under_other_salts_have_other_commitments() {
    let commitment = |salt| Chain::new("a.example").append_json("{}".into(), salt).commitment();
    assert_ne!(commitment([1; 16]), commitment([2; 16]));
}

#[test]
fn a_prepared_line_reads_as_any_other_however_it_is_damaged() {
    let lines = export(1, None);
    let at = lines.iter().position(|line| line.starts_with(r#"{"entry""#)).unwrap();
    let outcome = |changed: &str, prepares: bool| {
        let mut reader = Reader::default();
        // Enough to see what the line does to the chain.
        let lines = lines[..at].iter().map(String::as_str).chain([changed, &lines[at + 1]]);
        let read = |line| match prepares {
            true => reader.read_prepared(line, Prepared::new(line)).unwrap(),
            false => reader.read(line).unwrap(),
        };
        let items = Vec::from_iter(lines.map(read).skip(at));
        format!("{items:?} {:?}", reader.take_faults())
    };
    let line = &lines[at];
    assert!(format!("{:?}", Prepared::new(line)).contains("Some(Entry"));
    // The frame around the record, which is what is read otherwise.
    for place in (0..32).chain(line.len() - 124..line.len()) {
        for inserted in ["", " ", "0"] {
            let rest = &line[place + usize::from(inserted.is_empty())..];
            let changed = [&line[..place], inserted, rest].concat();
            assert_eq!(outcome(&changed, true), outcome(&changed, false), "{changed}");
        }
    }
}
