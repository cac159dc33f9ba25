//! Each signed text is written out as RFC 9421 2.5 has it.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{self as aws, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use web_bot_auth::keyring::Thumbprintable;

use super::*;
use crate::process::Outcome;

const NOW: i64 = 1_800_000_000;
const AGENT: &str = r#""https://bot.example""#;
const COVERED: [(&str, &str); 2] =
    [(r#""@authority""#, "site.example"), (r#""signature-agent""#, AGENT)];

type Sign = dyn Fn(&[u8]) -> Vec<u8>;

struct Crawler {
    jwk: Value,
    sign: Box<Sign>,
}

fn text(bytes: &[u8]) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

impl Crawler {
    fn ed25519() -> Self {
        let key = Ed25519KeyPair::from_seed_unchecked(&[5; 32]).unwrap();
        let jwk = json!({"kty": "OKP", "crv": "Ed25519", "x": text(key.public_key().as_ref())});
        Self { jwk, sign: Box::new(move |base| key.sign(base).as_ref().into()) }
    }

    fn ecdsa(curve: &str, algorithm: &'static aws::EcdsaSigningAlgorithm) -> Self {
        let key = EcdsaKeyPair::generate(algorithm).unwrap();
        let point = &key.public_key().as_ref()[1..];
        let (x, y) = point.split_at(point.len() / 2);
        let jwk = json!({"kty": "EC", "crv": curve, "x": text(x), "y": text(y)});
        Self {
            jwk,
            sign: Box::new(move |base| {
                key.sign(&SystemRandom::new(), base).unwrap().as_ref().into()
            }),
        }
    }

    fn rsa(padding: &'static dyn aws::RsaEncoding) -> Self {
        let key = RsaKeyPair::generate(KeySize::Rsa2048).unwrap();
        // The two integers of RFC 8017 A.1.1, after their tags and lengths.
        let der = key.public_key().as_ref();
        let (n, e) = (text(&der[9..265]), text(&der[267..]));
        let sign = move |base: &[u8]| {
            let mut signature = vec![0; 256];
            key.sign(padding, &SystemRandom::new(), base, &mut signature)
                .map(|()| signature)
                .unwrap()
        };
        Self { jwk: json!({"kty": "RSA", "n": n, "e": e}), sign: Box::new(sign) }
    }

    fn parameters(&self) -> String {
        let id =
            serde_json::from_value::<Thumbprintable>(self.jwk.clone()).unwrap().b64_thumbprint();
        format!(r#";created={NOW};expires={};keyid="{id}";tag="web-bot-auth""#, NOW + 60)
    }

    fn request(&self, covered: &[(&str, &str)], parameters: &str) -> String {
        let input =
            format!("({}){parameters}", Vec::from_iter(covered.iter().map(|it| it.0)).join(" "));
        let lines =
            String::from_iter(covered.iter().map(|(name, value)| format!("{name}: {value}\n")));
        let signature = (self.sign)(format!("{lines}\"@signature-params\": {input}").as_bytes());
        format!(
            "GET /a%2Fb?q=1 HTTP/1.1\r\nHost: Site.example:80\r\nAccept: a\r\naccept:  b \r\n\
             Signature-Agent: {AGENT}\r\nSignature-Input: s={input}\r\nSignature: s=:{}:\r\n",
            BASE64_STANDARD.encode(signature)
        )
    }

    fn usual(&self) -> String {
        self.request(&COVERED, &self.parameters())
    }

    fn verifier(&self) -> Verifier {
        let keys = json!({"keys": [{"kty": "oct"}, self.jwk]}).to_string();
        Verifier { directory: Directory::parse(keys.as_bytes()).unwrap().into(), agent: None }
    }
}

fn seen(verifier: &Verifier, requests: &[&str]) -> String {
    let arrived_at = jiff::Timestamp::from_second(NOW).unwrap();
    let exchanges = requests.iter().map(|it| Exchange { arrived_at, ..Exchange::of(it) }).collect();
    let (site, url, rules, flooded, ended) = Default::default();
    let transcript =
        Transcript { site, url, rules, exchanges, flooded, ending: Outcome::Hang, ended };
    format!("{:?}", verifier.apply(&transcript))
}

#[test]
fn each_asymmetric_algorithm_of_rfc_9421_is_verified() {
    for (name, crawler) in [
        ("ed25519", Crawler::ed25519()),
        ("ecdsa-p256-sha256", Crawler::ecdsa("P-256", &aws::ECDSA_P256_SHA256_FIXED_SIGNING)),
        ("ecdsa-p384-sha384", Crawler::ecdsa("P-384", &aws::ECDSA_P384_SHA384_FIXED_SIGNING)),
        ("rsa-pss-sha512", Crawler::rsa(&aws::RSA_PSS_SHA512)),
        ("rsa-v1_5-sha256", Crawler::rsa(&aws::RSA_PKCS1_SHA256)),
    ] {
        let named =
            |name| crawler.request(&COVERED, &format!("{};alg=\"{name}\"", crawler.parameters()));
        let verifier = crawler.verifier();
        assert!(seen(&verifier, &[&crawler.usual(), &named(name)]).starts_with("Kept"), "{name}");
        for wrong in [named("hmac-sha256"), crawler.usual().replace("Site.", "other.")] {
            assert!(seen(&verifier, &[&wrong]).contains("does not verify"), "{name}");
        }
    }
}

#[test]
fn a_crawler_may_cover_more_and_others_may_sign_too() {
    let crawler = Crawler::ed25519();
    let covered = [
        (r#""@method""#, "GET"),
        (r#""@target-uri""#, "http://site.example/a%2Fb?q=1"),
        (r#""@scheme""#, "http"),
        (r#""@request-target""#, "/a%2Fb?q=1"),
        (r#""@path""#, "/a%2Fb"),
        (r#""@query""#, "?q=1"),
        (r#""accept""#, "a, b"),
        (r#""signature-agent";key="own""#, AGENT),
    ];
    let request = crawler.request(&covered, &crawler.parameters());
    let request = request.replace("Signature-Agent: ", "Signature-Agent: other=1,   own=")
        + "Signature-Input: t=();keyid=\"x\";tag=\"web-bot-auth\", u=();tag=\"proxy\"\r\n";
    assert!(seen(&crawler.verifier(), &[&request]).starts_with("Kept"));
}

#[test]
fn each_flaw_is_named() {
    let crawler = Crawler::ed25519();
    let (usual, parameters) = (crawler.usual(), crawler.parameters());
    let with = |old: &str, new: &str| crawler.request(&COVERED, &parameters.replace(old, new));
    let covering = |more| crawler.request(&[COVERED[0], COVERED[1], more], &parameters);
    for (request, words) in [
        ("GET / HTTP/1.1\r\nHost: a".into(), "has no Signature-Input"),
        (usual.replace("Signature: s", "Signature: t"), "no Signature labelled s"),
        (usual.replace("Signature: s=:", "Signature: S=:"), "no dictionary"),
        (usual.replace("https://bot", "http://bot"), "no https origin"),
        (usual.replace("bot.example", "bot.example/keys"), "no https origin"),
        (usual.replace("Agent: ", "Agent: s="), "without a `key`"),
        (usual.replace("bot.example", "thief.example"), "does not verify"),
        (with("web-bot-auth", "other"), "no signature with the tag"),
        (with("keyid=\"", "keyid=\"x"), "thumbprint of no key"),
        (with("expires", "ends"), "without `expires`"),
        (with("expires=1800000060", "expires=1799999999"), "before it was created"),
        (with("=18", "=17"), "expired 99999940 s before"),
        (with("=18", "=19"), "dated 100000000 s ahead"),
        (crawler.request(&COVERED[..1], &parameters), "does not sign Signature-Agent"),
        (crawler.request(&COVERED[1..], &parameters), "neither @authority nor"),
        (covering(COVERED[0]), "twice"),
        (covering((r#""from""#, "")), "which it lacks"),
    ] {
        let seen = seen(&crawler.verifier(), &[&usual, &request]);
        assert!(
            seen.starts_with("Broken") && seen.contains(words) && seen.ends_with("[1])"),
            "{words}: {seen}"
        );
    }

    let once = with(";tag", ";nonce=\"a\";tag");
    assert!(seen(&crawler.verifier(), &[&once, &once]).contains("repeats the nonce"));
    let promised = Verifier { agent: Some("https://ours.example".into()), ..crawler.verifier() };
    assert!(seen(&promised, &[&usual]).contains("and not https://ours.example"));
    let unknown = covering((r#""accept";bs"#, ":YQ==:, :Yg==:"));
    assert!(seen(&crawler.verifier(), &[&usual, &unknown]).starts_with("Doubtful"));

    let mut retired = Crawler::ed25519();
    retired.jwk["exp"] = (NOW - 60).into();
    assert!(seen(&retired.verifier(), &[&usual]).contains("outside its `nbf` and `exp`"));
}

#[test]
fn a_directory_that_no_site_should_use_is_refused() {
    for (member, value, cause) in [
        ("d", json!("AA"), "private half"),
        ("kid", json!("one"), "`kid` other than"),
        ("exp", json!("2020-01-01"), "no valid"),
        ("crv", json!("X25519"), "no valid"),
    ] {
        let mut jwk = Crawler::ed25519().jwk;
        jwk[member] = value;
        let error = Directory::parse(json!({"keys": [jwk]}).to_string().as_bytes()).unwrap_err();
        assert!(error.to_string().contains(cause), "{member}: {error}");
    }
}
