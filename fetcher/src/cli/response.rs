//! An HTTP response as `curl -i` saves it.

use anyhow::{Context, Result, bail};
use encoding_rs::{Encoding, UTF_8};
use knigge::policy::Head;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// Returns the last head, since curl also saves those of a proxy, of a 1xx and of each redirect
/// that it followed.
pub fn parse(file: &[u8]) -> Result<(Head, Vec<u8>)> {
    // An editor or PowerShell that marks the file has also re-encoded the body, whatever charset
    // the head names.
    let text = Encoding::for_bom(file).map(|_| UTF_8.decode(file).0);
    let mut rest = text.as_ref().map_or(file, |text| text.as_bytes());
    loop {
        let (status, mut headers) = head(&mut rest)?;
        let has_type = headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        if (status / 100 != 2 || !has_type) && status_of(rest.trim_ascii_start()).is_some() {
            continue;
        }
        // `curl --compressed` decodes the body and keeps the header.
        if !rest.starts_with(&[0x1f, 0x8b]) && !rest.contains(&0) {
            headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-encoding"));
        }
        let mark = if text.is_some() && !rest.starts_with(BOM) { BOM } else { &[] };
        return Ok((Head::new(status, headers), [mark, rest].concat()));
    }
}

type Headers = Vec<(String, Vec<u8>)>;

fn head(rest: &mut &[u8]) -> Result<(u16, Headers)> {
    *rest = rest.trim_ascii_start();
    let status = status_of(next_line(rest)).context(
        "it does not start with a status line such as `HTTP/1.1 200 OK`: save the response with \
         `curl -i`",
    )?;
    let mut headers = Headers::new();
    loop {
        let line = next_line(rest);
        match (line.iter().position(|&byte| byte == b':'), headers.last_mut()) {
            _ if line.trim_ascii().is_empty() => return Ok((status, headers)),
            // A folded line (RFC 9112 5.2).
            (_, Some((_, value))) if line[0].is_ascii_whitespace() => {
                value.extend([b" ", line.trim_ascii()].concat())
            }
            (Some(colon), _) if line[0] != b'<' => {
                headers.push((
                    String::from_utf8_lossy(line[..colon].trim_ascii()).into(),
                    line[colon + 1..].into(),
                ));
            }
            _ => {
                let quote = String::from_utf8_lossy(&line[..line.len().min(60)]);
                bail!(
                    "{quote:?} is no header line: one empty line must stand between the headers \
                     and the body"
                );
            }
        }
    }
}

fn next_line<'a>(rest: &mut &'a [u8]) -> &'a [u8] {
    let (line, after) =
        rest.split_at(rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len()));
    // Converting a file that has CRLF already gives CR CR LF.
    let ends: [&[u8]; 4] = [b"\r\r\n", b"\r\n", b"\r", b"\n"];
    *rest = ends.iter().find_map(|end| after.strip_prefix(*end)).unwrap_or(after);
    line
}

fn status_of(line: &[u8]) -> Option<u16> {
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.next()?.get(..5).filter(|version| version.eq_ignore_ascii_case(b"HTTP/"))?;
    str::from_utf8(words.next()?).ok()?.parse().ok().filter(|status| (100..1000).contains(status))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_final_head_and_its_body() {
        let expected = (Head::new(200, [("X-Robots-Tag", "noindex, nofollow")]), b"<p>".to_vec());
        for file in [
            "HTTP/1.1 200 OK\r\nX-Robots-Tag: noindex, nofollow\r\n\r\n<p>",
            "\nHTTP/2 200 \nx-robots-tag:noindex, nofollow\n \n<p>",
            "http/1.1 200\rX-Robots-Tag: noindex,\r\tnofollow\r\r<p>",
            "HTTP/1.1 200 OK\r\r\nX-Robots-Tag: noindex, nofollow\r\r\n\r\r\n<p>",
            "HTTP/1.1 200 Connection established\n\nHTTP/2 103\nLink: </a>\n\nHTTP/2 \
             200\nX-Robots-Tag: noindex, nofollow\n\n<p>",
            "HTTP/1.1 200 OK\nContent-Encoding: br\nX-Robots-Tag: noindex, nofollow\n\n<p>",
        ] {
            assert_eq!(parse(file.as_bytes()).unwrap(), expected, "{file:?}");
        }
    }

    #[test]
    fn a_page_that_starts_like_a_response_does_not_replace_its_head() {
        let (head, _) =
            parse(b"HTTP/1.1 200 OK\nContent-Type: text/html\n\nHTTP/1.1 404 No\n\n").unwrap();
        assert_eq!(head.status(), 200);
    }

    #[test]
    fn what_is_no_response_is_refused_with_its_cause() {
        assert!(parse(b"<html>").unwrap_err().to_string().contains("curl -i"));
        assert!(
            parse(b"HTTP/1.1 200 OK\n<a href='http://a.example'>")
                .unwrap_err()
                .to_string()
                .contains("empty line")
        );
    }
}
