//! JSON that is safe to show in a terminal.

use std::io::{self, Write};

use knigge_policy::{printable, printable_json};
use serde::Serialize;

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

/// On one line, and without a copy in memory, since a report can be large.
pub fn write(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, Inert))?;
    writeln!(out)
}

pub fn pretty(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(printable_json(serde_json::to_string_pretty(value)?) + "\n")
}
