//! `knigge export warc`.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::process::Command;

use flate2::bufread::GzDecoder;
use sha2::{Digest, Sha256};

use crate::support::{Reply, Server};
use crate::workplace::{Workplace, json_lines, succeed};

const FORGERY: &str =
    "\r\n\r\nWARC/1.1\r\nWARC-Type: response\r\nContent-Length: 0\r\n\r\n\r\n\r\n";

/// A page in full, one under a reservation, and one that must not be stored.
fn crawled() -> Workplace {
    let server = Server::start(|request| match request.path.as_str() {
        "/%0D%0AForged:%20yes" => {
            Reply::html(format!("<title>Grüße{FORGERY}</title><p>Open text<pre>{FORGERY}"))
                .header("Set-Cookie", "id=withheld")
        }
        "/reserved" => {
            Reply::html("<title>Reserved</title><p>withheld").header("TDM-Reservation", "1")
        }
        "/noindex" => Reply::html("<title>withheld</title>").header("X-Robots-Tag", "noindex"),
        _ => Reply::status(404),
    });
    let conduct = "pace.gap = '0s'\npace.slow_factor = 0\nstore.mask_contacts = false
        store.fields = ['html', 'text', 'title']";
    let place = Workplace::new("folder", conduct);
    let seeds = ["%0D%0AForged:%20yes", "reserved", "noindex"]
        .map(|path| format!("http://one.example/{path}"));
    succeed(&mut place.crawl(&server, &seeds.join(" ")));
    place
}

/// Reads one record from each gzip member.
fn records(mut file: &[u8]) -> Vec<(HashMap<String, String>, String)> {
    let mut records = Vec::new();
    while !file.is_empty() {
        let mut record = String::new();
        GzDecoder::new(&mut file).read_to_string(&mut record).unwrap();
        let (head, block) =
            record.strip_prefix("WARC/1.1\r\n").unwrap().split_once("\r\n\r\n").unwrap();
        let fields = head.split("\r\n").map(|line| line.split_once(": ").unwrap());
        let fields = fields.map(|(name, value)| (name.into(), value.into())).collect();
        records.push((fields, block.strip_suffix("\r\n\r\n").unwrap().into()));
    }
    records
}

#[test]
fn it_holds_what_was_stored_and_nothing_else() {
    let place = crawled();
    let records = records(&place.export("warc"));
    let types: Vec<&str> = records.iter().map(|(head, _)| head["WARC-Type"].as_str()).collect();
    assert_eq!(types, ["warcinfo", "resource", "conversion", "metadata", "metadata"]);
    assert_eq!(
        records.iter().map(|(head, _)| &head["WARC-Record-ID"]).collect::<HashSet<_>>().len(),
        5
    );
    for (head, block) in &records {
        assert_eq!(head["Content-Length"], block.len().to_string());
        assert_eq!(
            head["WARC-Block-Digest"],
            format!("sha256:{}", hex::encode(Sha256::digest(block)))
        );
        assert!(!head.contains_key("Forged") && !block.contains("withheld"));
    }
    let [info, html, text, rest, reserved] = &records[..] else { unreachable!() };
    assert!(info.1.contains("http-header-user-agent: ExampleBot"));
    assert_eq!(html.0["WARC-Target-URI"], "http://one.example/%0D%0AForged:%20yes");
    assert!(html.1.starts_with("<title>Grüße") && text.1.starts_with("Open text"));
    assert_eq!(
        [&text.0["WARC-Refers-To"], &rest.0["WARC-Refers-To"]],
        [&html.0["WARC-Record-ID"]; 2]
    );
    let reserved = json_lines(&reserved.1).remove(0);
    assert_eq!((&reserved["title"], &reserved["tdm_reserved"]), (&"Reserved".into(), &true.into()));

    succeed(&mut place.knigge("optout one.example"));
    assert_eq!(self::records(&place.export("warc")).len(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn it_is_not_written_to_a_terminal() {
    let mut script = Command::new("script");
    script
        .args(["-qec", "\"$KNIGGE\" export warc", "/dev/null"])
        .env("KNIGGE", env!("CARGO_BIN_EXE_knigge"));
    let output = script.output().expect("util-linux has `script`");
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stdout).contains("redirect it"));
}

#[test]
#[ignore = "needs warcio on the PATH: pip install warcio"]
fn warcio_reads_it_and_confirms_every_digest() {
    let place = crawled();
    std::fs::write(place.path("pages.warc.gz"), place.export("warc")).unwrap();
    let warcio = |words: [&str; 2]| {
        succeed(Command::new("warcio").args(words).arg(place.path("pages.warc.gz")))
    };
    assert_eq!(
        String::from_utf8(warcio(["check", "--verbose"])).unwrap().matches("digest pass").count(),
        5
    );
    let index = json_lines(warcio(["index", "--fields=warc-type"]));
    let types: Vec<_> = index.iter().map(|record| &record["warc-type"]).collect();
    assert_eq!(types, ["warcinfo", "resource", "conversion", "metadata", "metadata"]);
}
