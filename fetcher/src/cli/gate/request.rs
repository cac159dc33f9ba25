//! The lines that `knigge gate` reads.

use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::invalid;
use crate::Result;
use crate::gate::{Connection, Response, Url};

/// The version of the lines in both directions.
pub const FORMAT: u32 = 1;

type Headers = Vec<(String, String)>;

pub struct Line {
    /// The caller's own, which the reply repeats. A number stays exact only up to 64 bits.
    pub id: Option<Value>,
    pub request: Result<Request>,
}

/// A misspelt field is an error, since the one that was meant may hold a refusal.
#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    Ask { url: Url },
    Recheck {},
    Pending {},
    IsPrivate { address: IpAddr },
    BodyLimit { permit: u64, status: u16, headers: Headers },
    Finish(Answer),
    Fail { permit: u64, cause: String, kind: Option<String>, connection: Option<Ends> },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub permit: u64,
    url: Url,
    status: u16,
    headers: Headers,
    base64: Option<String>,
    /// From a client that has decoded the characters too. Half a surrogate pair is an error.
    text: Option<String>,
    #[serde(default)]
    decoded: bool,
    cut: Option<String>,
    connection: Option<Ends>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ends {
    #[serde(deserialize_with = "address")]
    local: IpAddr,
    #[serde(deserialize_with = "address")]
    peer: IpAddr,
    #[serde(default)]
    proxied: bool,
}

fn address<'de, D: serde::Deserializer<'de>>(field: D) -> std::result::Result<IpAddr, D::Error> {
    let text = String::deserialize(field)?;
    let wrong = |_| format!("`connection`: {text:?} is no IP address without a port");
    text.parse().map_err(wrong).map_err(serde::de::Error::custom)
}

pub fn over(response: Response, ends: Option<Ends>) -> Response {
    response.over(ends.map(|it| Connection::new(it.local, it.peer, it.proxied)))
}

impl Line {
    /// `None` if it is empty.
    pub fn read(line: &[u8]) -> Option<Self> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.is_empty() {
            return None;
        }
        let mut fields: Map<String, Value> = match serde_json::from_slice(line) {
            Ok(fields) => fields,
            Err(error) => {
                let error = invalid(format!("it is no JSON object: {}", brief(&error)));
                return Some(Self { id: None, request: Err(error) });
            }
        };
        let id = fields.remove("id");
        let request = match fields.remove("format") {
            Some(format) if format != FORMAT => {
                Err(invalid(format!("this release speaks format {FORMAT} only")))
            }
            _ => serde_json::from_value(fields.into()).map_err(|error| invalid(brief(&error))),
        };
        Some(Self { id, request })
    }
}

/// The message may quote a whole body.
fn brief(error: &serde_json::Error) -> String {
    let message = error.to_string().replace(" at line 1 ", " at ");
    match message.floor_char_boundary(300) {
        end if end < message.len() => format!("{}…", &message[..end]),
        _ => message,
    }
}

impl Answer {
    pub fn response(self) -> Result<Response> {
        let Self { url, status, headers, .. } = self;
        let response = match (self.base64, self.text) {
            (Some(bytes), None) => {
                let bytes = BASE64_STANDARD.decode(bytes);
                let body = bytes.map_err(|error| invalid(format!("`base64`: {error}")))?;
                match self.decoded {
                    true => Response::decoded(url, status, headers, body),
                    false => Response::as_sent(url, status, headers, body),
                }
            }
            (None, Some(text)) if text.is_empty() => Response::decoded(url, status, headers, text),
            // The mark outranks the character set that the page declares, which is undone.
            (None, Some(text)) => {
                let text = ["\u{feff}", text.trim_start_matches('\u{feff}')].concat();
                Response::decoded(url, status, headers, text)
            }
            // A robots.txt whose body was forgotten would allow everything.
            _ => return Err(invalid("give the body, even an empty one, as `base64` or as `text`")),
        };
        Ok(over(self.cut.into_iter().fold(response, Response::cut), self.connection))
    }
}
