//! What a server sends.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

type Script = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()>>;

pub struct Reply {
    status: u16,
    headers: String,
    body: Vec<u8>,
    script: Option<Script>,
    is_described: bool,
    pub(super) is_abrupt: bool,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self {
            status,
            headers: String::new(),
            body: Vec::new(),
            script: None,
            is_described: false,
            is_abrupt: false,
        }
    }

    pub fn text(body: impl AsRef<[u8]>) -> Self {
        Self::status(200).body("text/plain", body)
    }

    pub fn html(body: impl AsRef<[u8]>) -> Self {
        Self::status(200).body("text/html; charset=utf-8", body)
    }

    /// Makes a page no copy of another, by a description that is its address.
    pub fn distinct(self) -> Self {
        Self { is_described: true, ..self }
    }

    /// A distinct page with the title `Page` that links to each target.
    pub fn links(targets: impl IntoIterator<Item = impl std::fmt::Display>) -> Self {
        let links: String =
            targets.into_iter().map(|target| format!("<a href=\"{target}\">link</a> ")).collect();
        Self::html(format!("<!doctype html><title>Page</title><p>Some text. {links}")).distinct()
    }

    /// A page without links.
    pub fn page() -> Self {
        Self::links([""; 0])
    }

    pub fn redirect(target: &str) -> Self {
        Self::status(302).header("Location", target)
    }

    /// Writes the whole response itself, head included. The connection closes when it returns.
    pub fn raw(script: impl FnOnce(&mut dyn Write) -> io::Result<()> + 'static) -> Self {
        Self { script: Some(Box::new(script)), ..Self::status(0) }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn body(self, content_type: &str, body: impl AsRef<[u8]>) -> Self {
        Self { body: body.as_ref().into(), ..self.header("Content-Type", content_type) }
    }

    /// Ends a TLS connection without its closing alert.
    pub fn abrupt(self) -> Self {
        Self { is_abrupt: true, ..self }
    }

    pub(super) fn at(mut self, url: &str) -> Self {
        if self.is_described {
            self.body.extend(format!("<meta name=description content=\"{url}\">").bytes());
        }
        self
    }

    pub(super) fn send(self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(script) = self.script {
            return script(out);
        }
        let head = format!(
            "HTTP/1.1 {} \r\n{}Content-Length: {}\r\n\r\n",
            self.status,
            self.headers,
            self.body.len()
        );
        out.write_all(&[head.as_bytes(), &self.body].concat())
    }
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
