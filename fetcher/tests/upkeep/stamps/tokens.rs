//! Which tokens hold under an authority.

use std::time::SystemTime;

use knigge::policy::Timestamp;
use knigge::policy::log::{Chain, Checkpoint, Export, Heads, SigningKey, Stamp, StampQuery};
use knigge_conformance::verify::{self, Authority};

use super::forgeries::{Operator, at};
use super::tsa::{EC, RSA, Tsa};
use super::{fails, integrity, passes};

fn one_entry() -> Operator {
    Operator::new().log("a.example", "09:00")
}

/// A log whose token `openssl cms` signs with this certificate and these flags.
fn signed_by(tsa: &Tsa, signer: &str, flags: &str) -> String {
    let token = |query: &[u8]| tsa.token_at(query, at("10:00"), signer, flags);
    one_entry().stamp_with(tsa, at("10:00"), token).export(None)
}

fn checkpoint() -> Checkpoint {
    let heads = Heads::from_iter(Vec::<Chain>::new());
    Checkpoint::sign(&heads, None, &SigningKey::from_seed(&[1; 32]), at("10:00"))
}

#[test]
fn the_tokens_of_openssl_verify_with_each_key_hash_and_precision() {
    let curve = |name| EC.replace("P-256", name);
    for key in [RSA.into(), EC.into(), curve("P-384"), curve("P-521")] {
        let tsa = Tsa::new(&key);
        for settings in [
            "",
            "clock_precision_digits = 6\naccuracy = secs:1, millisecs:5\nordering = yes",
            "signer_digest = sha384\ness_cert_id_alg = sha1\ntsa_name = yes",
            "signer_digest = sha512\ness_cert_id_alg = sha512\ncerts = ca.pem\ness_cert_id_chain = yes",
        ] {
            tsa.configure(settings);
            // `openssl ts` reads the real clock.
            let log = one_entry().stamp_with(&tsa, SystemTime::now().into(), |it| tsa.token(it));
            assert_eq!(passes(log.export(None), &tsa), (1, 0), "{key}: {settings}");
        }
    }
    let tsa = Tsa::new(RSA);
    assert_eq!(
        passes(
            signed_by(
                &tsa,
                "tsa",
                "-cades -keyopt rsa_padding_mode:pss -keyopt rsa_pss_saltlen:digest"
            ),
            &tsa
        ),
        (1, 0)
    );
}

#[test]
fn a_query_and_a_time_are_read_as_openssl_reads_them() {
    let (tsa, checkpoint) = (Tsa::new(EC), checkpoint());
    let query = StampQuery::new(&checkpoint, [0, 1, 2, 3, 4, 5, 6, 7]);
    tsa.write("ours", query.to_der());
    assert_eq!(tsa.openssl("ts -query -in ours"), query.to_der());
    let text = String::from_utf8(tsa.openssl("ts -query -in ours -text")).unwrap();
    for line in ["Hash Algorithm: sha256", "Nonce: 0x8001020304050607", "Certificate required: yes"]
    {
        assert!(text.contains(line), "{text}");
    }
    tsa.configure("clock_precision_digits = 6");
    let stamp = query.accept(&tsa.reply(&query.to_der())).unwrap();
    let theirs = tsa.verify(stamp.token(), &checkpoint.digest().to_string());
    let ours = stamp.time().to_string();
    assert!(theirs.contains(&format!(" {} {}", &ours[11..ours.len() - 1], &ours[..4])), "{theirs}");
}

#[test]
fn a_chain_may_have_an_intermediate_that_the_token_brings() {
    let tsa = Tsa::new(EC);
    tsa.issue("middle", "ca", "root", EC, 9000);
    tsa.issue("below", "middle", "stamper", EC, 9000);
    assert_eq!(passes(signed_by(&tsa, "below", "-cades -certfile middle.pem"), &tsa), (1, 0));
    fails(signed_by(&tsa, "below", "-cades"), &tsa, "CN=below, whose certificate does not lead");
    tsa.issue("middle", "ca", "web_issuer", EC, 9000);
    tsa.issue("below", "middle", "stamper", EC, 9000);
    fails(signed_by(&tsa, "below", "-cades -certfile middle.pem"), &tsa, "may not vouch");
}

#[test]
fn the_certificate_must_be_for_timestamps_and_valid_at_the_time_of_the_token() {
    let tsa = Tsa::new(EC);
    for section in ["uncritical", "also_web", "any_use", "encrypter"] {
        tsa.issue("unfit", "ca", section, EC, 9000);
        fails(signed_by(&tsa, "unfit", "-cades"), &tsa, "not for signing timestamps alone");
    }
    tsa.issue("old", "ca", "stamper", EC, 2021);
    fails(signed_by(&tsa, "old", "-cades"), &tsa, "not valid at its time");
    let stamped_at = |time: &str| {
        let time: Timestamp = time.parse().unwrap();
        let token = |query: &[u8]| tsa.token_at(query, time, "old", "-cades");
        Operator::new().stamp_with(&tsa, time, token).export(None)
    };
    assert_eq!(passes(stamped_at("2020-12-31T23:59:59Z"), &tsa), (1, 0));
    fails(stamped_at("2019-12-31T23:59:59Z"), &tsa, "not valid at its time");
}

#[test]
fn a_token_must_name_and_hold_its_certificate_and_be_signed_as_it_stands() {
    let tsa = Tsa::new(EC);
    fails(signed_by(&tsa, "tsa", ""), &tsa, "does not name its signer's certificate");
    fails(signed_by(&tsa, "tsa", "-cades -nocerts"), &tsa, "holds no certificate");
    fails(
        signed_by(&tsa, "tsa", "-cades -nocerts -certfile ca.pem"),
        &tsa,
        "lacks the certificate",
    );
    fails(signed_by(&tsa, "tsa", "-noattr"), &tsa, "no signed attributes");
    fails(signed_by(&tsa, "tsa", "-cades -md sha1"), &tsa, "is not SHA-256");
    let changed = |change: fn(&mut [u8])| {
        let token = |query: &[u8]| {
            let mut token = tsa.token_at(query, at("10:00"), "tsa", "-cades");
            change(&mut token);
            token
        };
        one_entry().stamp_with(&tsa, at("10:00"), token).export(None)
    };
    let time = |token: &mut [u8]| {
        token[memchr::memmem::find(token, b"20260303100000Z").unwrap() + 13] = b'1';
    };
    fails(changed(time), &tsa, "its content is not what was signed");
    fails(changed(|token| *token.last_mut().unwrap() ^= 1), &tsa, "its signature is wrong");
}

#[test]
fn another_authority_is_counted_and_not_trusted_although_it_has_the_same_name() {
    let (ours, other) = (Tsa::new(EC), Tsa::new(EC));
    fails(one_entry().export(None), &ours, "no token under the given authority");
    let foreign = one_entry().stamp(&other, "10:00");
    fails(foreign.export(None), &ours, "no token under the given authority");
    let both = foreign.log("a.example", "10:30").stamp(&ours, "11:00").log("a.example", "11:30");
    let log = both.stamp(&other, "12:00").export(None);
    assert_eq!((passes(&log, &ours), passes(&log, &other)), ((1, 1), (2, 0)));
    let stamps = integrity(&log, &ours).stamps;
    assert_eq!((stamps.foreign, stamps.longest_wait_seconds), (2, Some(7200)));

    let unchecked = verify::audit(log.as_bytes(), Default::default(), |_| {}).unwrap().integrity;
    let stamps = &unchecked.stamps;
    assert!(unchecked.passed() && !stamps.checked);
    assert_eq!((stamps.tokens, stamps.verified, stamps.unstamped), (3, 0, 3));
}

#[test]
fn no_damage_to_a_reply_or_a_token_causes_a_panic_or_moves_its_time() {
    let (tsa, checkpoint) = (Tsa::new(EC), checkpoint());
    let query = StampQuery::new(&checkpoint, [7; 8]);
    let reply = tsa.reply_at(&query.to_der(), at("10:00"));
    let token = query.accept(&reply).unwrap().token().to_vec();
    assert!((0..reply.len()).all(|length| query.accept(&reply[..length]).is_err()));

    let key = SigningKey::from_seed(&[1; 32]);
    let heads = Heads::from_iter(Vec::<Chain>::new());
    let info = Stamp::new(&checkpoint, token.clone()).unwrap().info().to_vec();
    let mut refused = 0;
    for (index, bit) in (0..token.len()).flat_map(|index| [(index, 1), (index, 0x80)]) {
        let mut damaged = token.clone();
        damaged[index] ^= bit;
        let Ok(stamp) = Stamp::new(&checkpoint, damaged) else { continue };
        let mut export = Export::new(&key, &heads, &checkpoint, true);
        let lines = [export.header(), export.checkpoint(&checkpoint), export.stamp(&stamp)];
        let has_passed = integrity(lines.join("\n") + "\n" + &export.end(), &tsa).passed();
        // Nothing signs the labels around the content.
        assert!(!has_passed || stamp.info() == info, "byte {index}");
        refused += usize::from(!has_passed);
    }
    assert!(refused > token.len() && refused < 2 * token.len(), "{refused} of {}", token.len());
}

#[test]
fn the_ca_file_is_read_as_people_pass_it_on() {
    let tsa = Tsa::new(EC);
    let log = signed_by(&tsa, "tsa", "-cades");
    let pem = String::from_utf8(tsa.read("ca.pem")).unwrap();
    for file in [
        tsa.openssl("x509 -in ca.pem -outform DER"),
        tsa.openssl("x509 -in ca.pem -text"),
        [Tsa::new(EC).read("ca.pem"), tsa.read("ca.key"), pem.clone().into()].concat(),
        pem.replace('\n', " \r\n  ").into(),
        format!("\u{feff}{pem}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        tsa.write("ca.pem", file);
        assert_eq!(passes(&log, &tsa), (1, 0));
    }
    for (file, cause) in [
        (Vec::new(), "holds no certificate"),
        (tsa.read("ca.key"), "holds no certificate"),
        (pem[..200].into(), "damaged or cut off"),
        (pem.replace("MII", "MIJ").into(), "certificate 1 in it is damaged"),
    ] {
        let error = Authority::parse(&file).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
