//! Values as the cells of a spreadsheet.

use knigge_policy::printable;
use serde::Serialize;
use serde_json::Value;

/// A value as the JSON spells it. A list is joined with ` | `.
pub fn cell(value: &impl Serialize) -> String {
    fn text(value: Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::Bool(is_so) => if is_so { "yes" } else { "no" }.into(),
            Value::String(text) => text,
            Value::Array(items) => {
                Vec::from_iter(items.into_iter().map(text).filter(|item| !item.is_empty()))
                    .join(" | ")
            }
            other => other.to_string(),
        }
    }
    serde_json::to_value(value).map(text).unwrap_or_default()
}

/// Puts `'` before whatever a spreadsheet would take for a formula: at the start, or after a
/// semicolon, at which a German Excel splits the line.
pub fn inert(text: &str) -> String {
    let guard = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_formula { format!("'{part}") } else { part.into() }
    };
    printable(text).split(';').map(guard).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
#[test]
fn no_cell_can_start_a_formula() {
    for (text, safe) in [
        ("=1+1", "'=1+1"),
        (" @a", "' @a"),
        ("a;-1;b", "a;'-1;b"),
        ("\t=1", "\\t=1"),
        ("a=b", "a=b"),
    ] {
        assert_eq!(inert(text), safe);
    }
}
