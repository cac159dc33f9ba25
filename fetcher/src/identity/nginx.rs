//! The lines with which nginx serves the key directory.

use knigge_policy::Timestamp;
use knigge_policy::signature::Directory;

/// The body stands in it too, so that one reload replaces it together with its signatures. No value
/// can hold a `'`, `\` or `$`. As with any `add_header`, the server block's own are not inherited.
pub(crate) fn snippet(directory: &Directory, created: Timestamp, expires: Timestamp) -> String {
    let line = |(name, value): (&str, String)| match name {
        "Content-Type" => format!("    default_type {value};\n"),
        _ => format!("    add_header {name} '{value}';\n"),
    };
    let (url, headers) = (directory.url(), directory.headers(created, expires).map(line).concat());
    format!(
        "# Include this in the server block of {}.\n\
         # Its signatures expire at {expires:.0}: write it anew and reload nginx before then.\n\
         location = {} {{\n    \
             # The signatures cover the bytes as they are sent.\n    \
             gzip off;\n\
             {headers}    \
             return 200 '{}';\n\
         }}\n",
        url.origin().ascii_serialization(),
        url.path(),
        directory.body(),
    )
}
