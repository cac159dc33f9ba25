//! What the fuzz targets share. Inputs are laid out as text, so that any saved file or response
//! makes a seed.

use std::sync::LazyLock;

use knigge_policy::{Engine, Head, Profile, Purpose, Timestamp, Token, Url};

pub const PURPOSES: [Purpose; 3] = [Purpose::Search, Purpose::AiInput, Purpose::AiTrain];

pub static TOKEN: LazyLock<Token> = LazyLock::new(|| "ExampleBot".parse().unwrap());

/// One for each preset.
pub static ENGINES: LazyLock<Vec<Engine>> = LazyLock::new(|| {
    let identified = |name| {
        Profile::preset(name)?.with_token(TOKEN.as_str())?.with_url("https://example.org/bot")
    };
    Profile::presets().map(|name| identified(name).and_then(Engine::new).unwrap()).collect()
});

pub fn now() -> Timestamp {
    Timestamp::from_micros(1_772_539_200_000_000)
}

/// The text of the first line, and what follows it.
pub fn first_line(data: &[u8]) -> (String, &[u8]) {
    let end = data.iter().position(|&byte| byte == b'\n').unwrap_or(data.len());
    (String::from_utf8_lossy(&data[..end]).into(), data.get(end + 1..).unwrap_or_default())
}

/// A path on the first line, then a file.
pub fn url_and_file(data: &[u8]) -> (Url, &[u8]) {
    let (path, file) = first_line(data);
    (format!("https://example.com/{}", path.trim_start_matches('/')).parse().unwrap(), file)
}

/// Header lines, an empty line, then a body.
pub fn head_and_body(status: u16, mut data: &[u8]) -> (Head, &[u8]) {
    let mut headers = Vec::new();
    for line in data.split_inclusive(|&byte| byte == b'\n').take(128) {
        data = &data[line.len()..];
        let Some(colon) = line.iter().position(|&byte| byte == b':') else { break };
        headers.push((String::from_utf8_lossy(&line[..colon]), &line[colon + 1..]));
    }
    (Head::new(status, headers), data)
}

pub fn assert_fetchable(url: &Url) {
    assert!(matches!(url.scheme(), "http" | "https") && url.fragment().is_none(), "{url}");
}
