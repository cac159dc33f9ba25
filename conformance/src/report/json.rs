//! The report as JSON.

use std::io::{self, Write};

use knigge_policy::printable;

use super::Report;

/// Also escapes what JSON lets pass but a terminal would obey. The text that a parser reads stays
/// exact.
struct Inert;

impl serde_json::ser::Formatter for Inert {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        if printable(fragment) == fragment {
            return out.write_all(fragment.as_bytes());
        }
        fragment.encode_utf16().try_for_each(|unit| write!(out, "\\u{unit:04x}"))
    }
}

pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    serde::Serialize::serialize(
        report,
        &mut serde_json::Serializer::with_formatter(&mut *out, Inert),
    )?;
    writeln!(out)
}
