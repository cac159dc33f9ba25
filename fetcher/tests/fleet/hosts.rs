//! Many hosts on loopback, each with an address and a log of its own.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Long enough for kills and stops to meet requests under way.
const RESPONSE_TIME: Duration = Duration::from_millis(150);

#[derive(Debug, Clone)]
pub struct Served {
    pub path: String,
    /// When the request had arrived, and when the response was about to leave.
    pub start: Instant,
    pub end: Instant,
}

type Log = Arc<Mutex<Vec<Served>>>;

pub struct Hosts {
    hosts: Vec<(SocketAddr, Log)>,
    is_stopped: Arc<AtomicBool>,
}

impl Hosts {
    /// Page `n` of each links to pages `2n + 1` and `2n + 2`, so a lost answer loses URLs.
    pub fn start(count: u8, pages: usize) -> Self {
        let is_stopped = Arc::new(AtomicBool::new(false));
        let listen = |number: u8| {
            let listener = TcpListener::bind(SocketAddr::from((
                [127, 0, 1 + number / 100, 1 + number % 100],
                0,
            )))
            .unwrap();
            let host = (listener.local_addr().unwrap(), Log::default());
            let (log, is_stopped) = (host.1.clone(), is_stopped.clone());
            std::thread::spawn(move || {
                for stream in
                    listener.incoming().take_while(|_| !is_stopped.load(Ordering::SeqCst)).flatten()
                {
                    let log = log.clone();
                    std::thread::spawn(move || serve(&stream, pages, &log).is_ok());
                }
            });
            host
        };
        Self { hosts: (0..count).map(listen).collect(), is_stopped }
    }

    pub fn seeds(&self) -> String {
        self.hosts.iter().map(|(address, _)| format!("http://{address}/0\n")).collect()
    }

    pub fn served(&self) -> usize {
        self.hosts.iter().map(|(_, log)| log.lock().unwrap().len()).sum()
    }

    /// Each hostname with its requests in the order of arrival.
    pub fn logs(&self) -> impl Iterator<Item = (String, Vec<Served>)> {
        self.hosts.iter().map(|(address, log)| {
            let mut log = log.lock().unwrap().clone();
            log.sort_by_key(|served| served.start);
            (address.ip().to_string(), log)
        })
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // Wakes the listeners.
        self.hosts.iter().for_each(|(address, _)| drop(TcpStream::connect(address)));
    }
}

fn serve(mut stream: &TcpStream, pages: usize, log: &Log) -> io::Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(60)))?;
    let head: Vec<String> = BufReader::new(stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|it| !it.is_empty())
        .collect();
    let start = Instant::now();
    let path =
        head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?;
    let (media_type, body) = match path[1..].parse::<usize>() {
        Ok(page) => {
            let links = [2 * page + 1, 2 * page + 2].into_iter().filter(|target| *target < pages);
            (
                "text/html",
                links.fold(format!("<title>Page {page}</title>"), |body, target| {
                    format!("{body}<a href={target}>.</a>")
                }),
            )
        }
        Err(_) => ("text/plain", "User-agent: *\nDisallow: /private\n".to_owned()),
    };
    std::thread::sleep(RESPONSE_TIME);
    log.lock().unwrap().push(Served { path: path.into(), start, end: Instant::now() });
    let length = body.len();
    stream.write_all(
        format!("HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\nContent-Length: {length}\r\n\r\n{body}").as_bytes(),
    )
}
