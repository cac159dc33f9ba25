//! What the command says of timestamps. The fetcher's tests `upkeep` have the cases of the check.

use std::fs;
use std::process::Command;
use std::time::{Duration, SystemTime};

use knigge_policy::log::{Anchor, Chain, Checkpoint, Export, Heads, SigningKey, StampQuery};
use knigge_policy::{Engine, Scope, Site, Task};
use serde_json::Value;

use crate::cli::verify;
use crate::simulator::profile;

const SETTINGS: &str = "
[req]
distinguished_name = names
x509_extensions = usage
[names]
[usage]
extendedKeyUsage = critical,timeStamping
[service]
serial = serial
signer_digest = sha256
default_policy = 2.999.1
digests = sha256
";

/// A log of one entry that `openssl ts` has stamped two days later, and the certificate.
fn stamped() -> (String, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let openssl = |words: &str| {
        let mut command = Command::new("openssl");
        let output = command.current_dir(&folder).args(words.split(' ')).output();
        let output = output.expect("this test needs the program openssl");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    fs::write(folder.path().join("cnf"), SETTINGS).unwrap();
    let pem = openssl("req -config cnf -x509 -newkey rsa:2048 -nodes -keyout key -subj /CN=Notary");
    fs::write(folder.path().join("pem"), &pem).unwrap();

    let (engine, now) = (Engine::new(profile("search-index", "")).unwrap(), SystemTime::now());
    let task = Task::seed("https://a.example/".parse().unwrap(), Scope::Host);
    let then = (now - Duration::from_secs(2 * 86_400)).into();
    let decision = engine.decide(&mut Site::new(task.site()), &task, then);
    let mut chain = Chain::new(task.site());
    let link = chain.append(&decision.effects().records()[0], [0; 16]);
    let (key, heads) = (SigningKey::from_seed(&[1; 32]), Heads::from_iter([&chain]));
    let checkpoint = Checkpoint::sign(&heads, None, &key, now.into());
    let query = StampQuery::new(&checkpoint, [1; 8]);
    fs::write(folder.path().join("query"), query.to_der()).unwrap();
    let reply =
        openssl("ts -reply -config cnf -section service -signer pem -inkey key -queryfile query");

    let mut export = Export::new(&key, &heads, &checkpoint, true);
    let mut lines = vec![export.header(), export.checkpoint(&checkpoint)];
    lines.extend([export.stamp(&query.accept(&reply).unwrap()), export.site(0, &chain)]);
    lines.extend(engine.logged_profiles().map(|text| export.profile(text)));
    lines.extend([export.entry(&link), export.anchor(&Anchor::new(1, chain)), export.end()]);
    (lines.join("\n"), pem)
}

#[test]
fn tokens_are_unchecked_verified_or_another_authoritys() {
    let ((log, ours), (_, other)) = (stamped(), stamped());
    let files = [("log", log.as_bytes()), ("ours", &ours), ("other", &other)];
    let unchecked: &[&str] = &["Timestamps: 1, unchecked. Name their authority with --tsa-ca."];
    let verified = &["Verified: 1.", "last by CN=Notary.", "covers yet: 0.", "its timestamp: "];
    let foreign = &["the TIMESTAMPS FAIL", "Of other authorities: 1.", "no token under the given"];
    for (arguments, status, lines) in [
        (&[][..], 0, unchecked),
        (&["--tsa-ca", "ours"], 0, verified),
        (&["--tsa-ca", "other"], 1, foreign),
    ] {
        let (found, text, _) = verify(&files, arguments);
        assert!(found == status && lines.iter().all(|line| text.contains(line)), "{text}");
        let (_, json, _) = verify(&files, &[arguments, &["--json"]].concat());
        let integrity = serde_json::from_str::<Value>(&json).unwrap()["integrity"].take();
        assert_eq!(integrity["passed"], status == 0);
        assert_eq!(integrity["stamps"]["checked"], !arguments.is_empty());
    }
}

#[test]
fn a_file_that_is_no_certificate_is_bad_input() {
    let large = vec![b'\n'; (4 << 20) + 1];
    let files = [("log", &b""[..]), ("text", b"Hello"), ("large", &large)];
    for (file, cause) in [
        ("text", "text is not a timestamp authority's CA certificate: it holds no certificate"),
        ("large", "it exceeds 4 MiB"),
        ("missing", "missing cannot be read"),
    ] {
        let (status, _, error) = verify(&files, &["--tsa-ca", file]);
        assert!(status == 2 && error.contains(cause), "{error}");
    }
}
