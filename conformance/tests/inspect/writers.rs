//! Writes one request as each server and each archiver would.

use std::io::Write;

use serde_json::json;

pub const AGENT: &str = "Mozilla/5.0 (compatible; ExampleBot/1.0)";
/// 3 March 2026, noon UTC, in milliseconds.
pub const NOON: i64 = 1_772_539_200_000;

#[derive(Debug, Clone)]
pub struct Hit {
    pub url: String,
    /// Milliseconds after noon.
    pub start: i64,
    pub took: i64,
    pub status: u16,
    pub agent: String,
    pub address: &'static str,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

/// A small page, so many seconds after noon. A path is on example.com.
pub fn hit(seconds: f64, url: &str) -> Hit {
    Hit {
        url: if url.starts_with('/') { format!("https://example.com{url}") } else { url.into() },
        start: (seconds * 1000.0).round() as i64,
        took: 20,
        status: 200,
        agent: AGENT.into(),
        address: "192.0.2.7",
        headers: vec![("Content-Type", "text/html".into())],
        body: b"<title>A page</title>".into(),
    }
}

impl Hit {
    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn taking(self, seconds: f64) -> Self {
        Self { took: (seconds * 1000.0) as i64, ..self }
    }

    pub fn by(self, agent: &str, address: &'static str) -> Self {
        Self { agent: agent.into(), address, ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.retain(|line| line.0 != name);
        self.headers.push((name, value.into()));
        self
    }

    pub fn body(self, body: impl AsRef<[u8]>) -> Self {
        Self { body: body.as_ref().into(), ..self }
    }

    pub fn text(self, body: &str) -> Self {
        self.header("Content-Type", "text/plain").body(body)
    }

    fn time(&self, is_end: bool) -> jiff::Timestamp {
        let millis = NOON + self.start + if is_end { self.took } else { 0 };
        jiff::Timestamp::from_millisecond(millis).unwrap()
    }

    fn parts(&self) -> (&str, String) {
        let (host, target) = self.url.split_once("//").unwrap().1.split_once('/').unwrap();
        (host, format!("/{target}"))
    }

    /// Its request's record and its response's.
    pub fn records(&self, id: usize) -> [Vec<u8>; 2] {
        let (host, target) = self.parts();
        let agent = Some(&self.agent).filter(|it| !it.is_empty());
        let agent = agent.map(|agent| format!("User-Agent: {agent}\r\n")).unwrap_or_default();
        let request = format!("GET {target} HTTP/1.1\r\nHost: {host}\r\n{agent}\r\n");
        let lines = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
        let head = format!("HTTP/1.1 {} X\r\n{}\r\n", self.status, String::from_iter(lines));
        let response = [head.as_bytes(), &self.body].concat();
        let link = format!("WARC-Concurrent-To: <urn:request:{id}>\r\n");
        [
            self.record("request", id, "", request.as_bytes()),
            self.record("response", id, &link, &response),
        ]
    }

    pub fn record(&self, kind: &str, id: usize, more: &str, block: &[u8]) -> Vec<u8> {
        let header = format!(
            "WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:{kind}:{id}>\r\n{more}\
             WARC-Target-URI: {}\r\nWARC-Date: {}\r\nContent-Length: {}\r\n\r\n",
            self.url,
            self.time(false).strftime("%FT%TZ"),
            block.len()
        );
        [header.as_bytes(), block, b"\r\n\r\n"].concat()
    }
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn records(hits: &[Hit]) -> Vec<Vec<u8>> {
    hits.iter().enumerate().flat_map(|(id, hit)| hit.records(id)).collect()
}

pub fn warc(hits: &[Hit]) -> Vec<u8> {
    records(hits).concat()
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Server {
    Nginx,
    Apache,
    /// Apache's `vhost_combined`, in another time zone.
    Vhost,
    Caddy,
    Cloudflare,
    CloudflareInSeconds,
    CloudFront,
    Iis,
}

impl Server {
    pub const ALL: [Self; 8] = [
        Self::Nginx,
        Self::Apache,
        Self::Vhost,
        Self::Caddy,
        Self::Cloudflare,
        Self::CloudflareInSeconds,
        Self::CloudFront,
        Self::Iis,
    ];

    /// Every server writes a line when its request has ended.
    pub fn log(self, hits: &[Hit]) -> String {
        let mut hits = hits.to_vec();
        hits.sort_by_key(|hit| hit.start + hit.took);
        let header = match self {
            Self::CloudFront => {
                "#Version: 1.0\n#Fields: date time x-edge-location c-ip cs(Host) cs-uri-stem \
                 sc-status cs(User-Agent) cs-uri-query x-host-header cs-protocol time-taken\n"
            }
            Self::Iis => {
                "#Software: Microsoft Internet Information Services 10.0\r\n#Fields: date time \
                 cs-method cs-uri-stem cs-uri-query s-port c-ip cs(User-Agent) sc-status \
                 time-taken\r\n"
            }
            _ => "",
        };
        hits.iter().fold(header.into(), |log, hit| log + &self.line(hit) + "\n")
    }

    fn line(self, hit: &Hit) -> String {
        let Hit { took, status, agent, address, .. } = hit;
        let ((host, target), start, end) = (hit.parts(), hit.time(false), hit.time(true));
        let (path, query) = target.split_once('?').unwrap_or((&target, "-"));
        let combined = |time: String| {
            format!(r#"{address} - - [{time}] "GET {target} HTTP/1.1" {status} 21 "-" "{agent}""#)
        };
        let cloudflare = |time| {
            json!({
                "EdgeStartTimestamp": time, "ClientIP": address, "ClientRequestHost": host,
                "ClientRequestURI": target, "ClientRequestUserAgent": agent,
                "EdgeResponseStatus": status,
            })
        };
        match self {
            Self::Nginx => combined(end.strftime("%d/%b/%Y:%T +0000").to_string()),
            Self::Apache => combined(start.strftime("%d/%b/%Y:%T +0000").to_string()),
            Self::Vhost => {
                let local = start + jiff::SignedDuration::from_hours(1);
                format!("{host}:443 {}", combined(local.strftime("%d/%b/%Y:%T +0100").to_string()))
            }
            Self::Caddy => {
                let headers =
                    hit.headers.iter().map(|(name, value)| (name.to_string(), json!([value])));
                let line = json!({
                    "logger": "http.log.access", "duration": *took as f64 / 1e3, "status": status,
                    "ts": end.as_millisecond() as f64 / 1e3 + 1e-5,
                    "request": {
                        "remote_ip": address, "host": host, "uri": target, "tls": {},
                        "headers": { "User-Agent": [agent] },
                    },
                    "resp_headers": serde_json::Map::from_iter(headers),
                });
                line.to_string()
            }
            Self::Cloudflare => {
                cloudflare(json!(start.as_nanosecond() as u64 + 10_000)).to_string()
            }
            Self::CloudflareInSeconds => {
                cloudflare(json!(start.strftime("%FT%TZ").to_string())).to_string()
            }
            Self::CloudFront => {
                let [agent, path, query] =
                    [agent, path, query].map(|it| it.replace('%', "%25").replace(' ', "%20"));
                let (time, took) = (end.strftime("%F\t%T"), *took as f64 / 1e3);
                format!(
                    "{time}\tFRA2\t{address}\td1.cdn.example\t{path}\t{status}\t\
                     {agent}\t{query}\t{host}\thttps\t{took}"
                )
            }
            Self::Iis => {
                let (time, agent) = (end.strftime("%F %T"), agent.replace(' ', "+"));
                format!("{time} GET {path} {query} 443 {address} {agent} {status} {took}\r")
            }
        }
    }
}
