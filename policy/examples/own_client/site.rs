//! The site that the example crawls.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use knigge_policy::Url;

/// Serves it on loopback until the process ends, and returns its address.
pub fn serve() -> Result<Url, Box<dyn std::error::Error>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let home = format!("http://{}/", listener.local_addr()?).parse()?;
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| drop(answer(&stream)))
    });
    Ok(home)
}

fn answer(mut stream: &TcpStream) -> io::Result<()> {
    let head: Vec<String> = BufReader::new(stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|l| !l.is_empty())
        .collect();
    let (status, header, body) = match head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .unwrap_or_default()
    {
        "/robots.txt" => {
            ("200 OK", "Content-Type: text/plain", "User-agent: *\nDisallow: /drafts/\n")
        }
        "/" => (
            "200 OK",
            "Content-Type: text/html",
            "<title>Home</title><a href=/drafts/1>Draft</a> <a href=/old>Tides</a> <a href=/essay>Essay</a>",
        ),
        "/old" => ("301 Moved Permanently", "Location: /tides", ""),
        "/tides" => {
            ("200 OK", "Content-Type: text/html", "<title>Tides</title><p>High water is at noon.")
        }
        "/essay" => (
            "200 OK",
            "Content-Type: text/html",
            "<meta name=tdm-reservation content=1><title>Essay</title>",
        ),
        _ => ("404 Not Found", "Content-Type: text/plain", ""),
    };
    write!(
        stream,
        "HTTP/1.1 {status}\r\n{header}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    )
}
