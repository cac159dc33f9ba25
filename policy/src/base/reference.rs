//! Resolving a reference against a base, as the URL standard does.

use url::{EncodingOverride, Url};

/// The address that `reference` means in a document at `base`, of any scheme. Use it in place of
/// [`Url::join`], which fails on `///host/path`.
pub(crate) fn resolve(base: &Url, reference: &str) -> Option<Url> {
    resolve_encoded(base, reference, None)
}

/// The same for a document whose queries are sent in another encoding than UTF-8.
pub(crate) fn resolve_encoded(
    base: &Url,
    reference: &str,
    encode_query: EncodingOverride<'_>,
) -> Option<Url> {
    let options = Url::options().base_url(Some(base)).encoding_override(encode_query);
    // Before a host, any number of slashes are as good as two ("special authority ignore slashes
    // state"). `url` gets that right only after a scheme.
    if base.is_special() && has_authority(reference) {
        let reference = reference.trim_start_matches(|c| c <= ' ');
        return options.parse(&format!("{}:{reference}", base.scheme())).ok();
    }
    options.parse(reference).ok()
}

/// Whether it starts with two slashes of either sort. Tabs and line breaks count nowhere in a URL.
fn has_authority(reference: &str) -> bool {
    let start = reference.bytes().skip_while(|&byte| byte <= b' ');
    let mut start = start.filter(|byte| !matches!(byte, b'\t' | b'\n' | b'\r'));
    matches!((start.next(), start.next()), (Some(b'/' | b'\\'), Some(b'/' | b'\\')))
}

/// The members of a `Link` header (RFC 8288 3), each with its target in angle brackets.
pub(crate) fn links(header: &str) -> impl Iterator<Item = &str> {
    let mut in_target = false;
    let members = header.split(move |c| {
        in_target = c == '<' || (in_target && c != '>');
        c == ',' && !in_target
    });
    members.map(str::trim)
}
