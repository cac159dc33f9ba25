//! One loopback server that stands for any number of hosts. The crawler uses it as its proxy, so no name is looked up.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, Weak};
use std::time::{Duration, SystemTime};

use knigge::policy::Timestamp;

/// Only a test that has failed waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub struct Request {
    pub host: String,
    pub url: String,
    pub arrived: Timestamp,
    /// Just before the response was written.
    pub answered: Option<Timestamp>,
}

/// From a host and a path to a whole response.
type Respond = dyn Fn(&str, &str) -> String + Send + Sync;

struct Shared {
    respond: Box<Respond>,
    requests: Mutex<Vec<Request>>,
    arrival: Condvar,
}

pub struct Server {
    address: SocketAddr,
    shared: Option<Arc<Shared>>,
}

pub fn response(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} -\r\nContent-Type: text/html\r\nContent-Length: {}\r\n{headers}\r\n{body}", body.len())
}

impl Server {
    pub fn start(respond: impl Fn(&str, &str) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let shared =
            Arc::new(Shared { respond: Box::new(respond), requests: Mutex::default(), arrival: Condvar::new() });
        let alive: Weak<Shared> = Arc::downgrade(&shared);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(shared) = alive.upgrade() else { return };
                std::thread::spawn(move || serve(&stream, &shared));
            }
        });
        Self { address, shared: Some(shared) }
    }

    pub fn proxy(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.as_ref().unwrap().requests.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn wait_until(&self, holds: impl Fn(&[Request]) -> bool) {
        let shared = self.shared.as_ref().unwrap();
        let waited = shared.arrival.wait_timeout_while(shared.requests.lock().unwrap(), PATIENCE, |seen| !holds(seen));
        assert!(!waited.unwrap().1.timed_out(), "the awaited request never came");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared = None;
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: &TcpStream, shared: &Shared) -> io::Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    let mut target = || {
        let head: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        head.first().and_then(|line| line.split(' ').nth(1)).map(String::from).ok_or(io::ErrorKind::UnexpectedEof)
    };
    let host = target()?.trim_end_matches(":80").to_owned();
    stream.write_all(b"HTTP/1.1 200 -\r\n\r\n")?;
    let path = target()?;
    let index = {
        let mut requests = shared.requests.lock().unwrap();
        let (url, arrived) = (format!("http://{host}{path}"), SystemTime::now().into());
        requests.push(Request { host: host.clone(), url, arrived, answered: None });
        requests.len() - 1
    };
    shared.arrival.notify_all();
    let response = (shared.respond)(&host, &path);
    shared.requests.lock().unwrap()[index].answered = Some(SystemTime::now().into());
    stream.write_all(response.as_bytes())
}
