//! The bytes of a file or a body, as a case writes them.

use serde::Deserialize;

/// The most bytes that one case may build.
const MAX_BYTES: usize = 64 << 20;

/// Text, or a list of parts. It is built only when its case runs, since a short case can describe
/// megabytes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Content(Vec<(Vec<u8>, usize)>);

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = r#"expected text, or a list of text, { hex = "ff" } and { repeat = "text", times = 9 }"#
)]
enum Written {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Part {
    Text(String),
    Hex { hex: String },
    Repeat { repeat: String, times: usize },
}

impl TryFrom<Written> for Content {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let parts = match written {
            Written::Text(text) => vec![Part::Text(text)],
            Written::Parts(parts) => parts,
        };
        let parts = parts.into_iter().map(|part| match part {
            Part::Text(text) => Ok((text.into_bytes(), 1)),
            Part::Repeat { repeat, times } => Ok((repeat.into_bytes(), times)),
            Part::Hex { hex } => match hex::decode(hex.split_whitespace().collect::<String>()) {
                Ok(bytes) => Ok((bytes, 1)),
                Err(error) => Err(format!("`hex` needs pairs of hexadecimal digits: {error}")),
            },
        });
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let size = parts
            .iter()
            .map(|(bytes, times)| bytes.len().saturating_mul(*times))
            .fold(0, usize::saturating_add);
        if size > MAX_BYTES {
            return Err("this is more than 64 MiB".into());
        }
        Ok(Self(parts))
    }
}

impl Content {
    pub fn bytes(&self) -> Vec<u8> {
        self.0.iter().map(|(bytes, times)| bytes.repeat(*times)).collect::<Vec<_>>().concat()
    }
}
