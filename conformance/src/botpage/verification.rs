//! How an owner tells the crawler's requests from an impostor's.

use knigge_policy::Profile;
use knigge_policy::profile::Addresses;

use super::Writer;
use super::document::{Block, Span, detail, prose};
use crate::wording::say;

/// What the profile offers, with the strongest proof first.
pub(super) fn blocks(page: &Writer<'_>) -> Vec<Block> {
    let mut ways =
        [signature(page), list(page), reverse_dns(page)].into_iter().flatten().peekable();
    if ways.peek().is_none() {
        return vec![page.text(
            "Every request carries this User-Agent. Anyone can copy one, so check the network \
             address too.",
            "Jede Anfrage trägt diesen User-Agent. Weil ihn jeder nachahmen kann, prüfen Sie bitte \
             auch die Netzadresse.",
        )];
    }
    let opening = [
        Block::Heading(
            page.lang.pick("Check that a request is ours", "So prüfen Sie die Echtheit"),
        ),
        page.text(
            "Every request carries this User-Agent, but anyone can copy one.",
            "Jede Anfrage trägt diesen User-Agent, doch den kann jeder nachahmen.",
        ),
    ];
    opening.into_iter().chain(ways).collect()
}

/// Why the profile's addresses make no list.
pub(crate) fn objection(profile: &Profile) -> Option<String> {
    let addresses = Addresses::of(profile.identity());
    let lacks_ranges = profile.identity().addresses_url().is_some() && !addresses.is_promise();
    let lacking = lacks_ranges.then_some("it names no IP range for `identity.addresses_url`");
    addresses.doubt().or(lacking).map(String::from)
}

fn ending_in(sentence: &str, link: Vec<Span>) -> Block {
    Block::Paragraph([prose(sentence), link, prose(".")].concat())
}

fn signature(page: &Writer<'_>) -> Vec<Block> {
    let identity = page.profile.identity();
    let Some((origin, url)) = identity.signature_agent().zip(identity.directory_url()) else {
        return Vec::new();
    };
    let sentence = say!(
        page.lang,
        "Every request is signed with Web Bot Auth (RFC 9421, Ed25519), and its `Signature-Agent` \
         header names `{origin}`. A request without a valid signature is not ours. Verify its \
         `Signature` and `Signature-Input` headers with the keys at ",
        "Jede Anfrage ist mit Web Bot Auth (RFC 9421, Ed25519) signiert; ihr Header \
         `Signature-Agent` nennt `{origin}`. Eine Anfrage ohne gültige Signatur stammt nicht von \
         uns. Prüfen Sie die Header `Signature` und `Signature-Input` mit den Schlüsseln unter "
    );
    vec![ending_in(&sentence, detail("identity.signature_agent", Some(url.as_str())))]
}

fn list(page: &Writer<'_>) -> Vec<Block> {
    let sentence = page.lang.pick(
        "Our requests come only from the IP ranges in this list, which is JSON in the JAFAR \
         format: ",
        "Unsere Anfragen kommen nur aus den IP-Bereichen dieser Liste (JSON im JAFAR-Format): ",
    );
    let link = |url| ending_in(sentence, detail("identity.addresses_url", Some(url)));
    let url = page.profile.identity().addresses_url();
    Vec::from_iter(url.filter(|_| objection(page.profile).is_none()).map(link))
}

fn reverse_dns(page: &Writer<'_>) -> Vec<Block> {
    let addresses = Addresses::of(page.profile.identity());
    if addresses.names().is_empty() {
        return Vec::new();
    }
    let names = Vec::from_iter(addresses.names().iter().map(|name| format!("`{name}`")));
    let names = names.join(page.lang.pick(" or ", " oder "));
    let sentence = say!(
        page.lang,
        "Look up the name of the request's IP address. It must be {names}, or a name under it. \
         Then look up that name, which must lead back to the address:",
        "Fragen Sie den Namen zur IP-Adresse der Anfrage ab. Er muss {names} lauten oder darunter \
         liegen. Fragen Sie dann diesen Namen ab; er muss zur selben Adresse zurückführen:"
    );
    let commands = page.lang.pick("host IP-ADDRESS\nhost NAME", "host IP-ADRESSE\nhost NAME");
    vec![Block::Paragraph(prose(&sentence)), Block::Code(commands.into())]
}
