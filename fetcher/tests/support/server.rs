//! One port on loopback that speaks HTTP and HTTPS. It is also a `CONNECT` proxy whose every tunnel
//! leads back to itself, so that a test can name any host without a lookup.

use std::io::{self, Read, Write};
use std::net::{IpAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use knigge::Clock;
use knigge::policy::Timestamp;
use rustls::{ServerConnection, StreamOwned};

use super::{Certificate, Reply};

/// No test waits longer for anything.
pub const PATIENCE: Duration = Duration::from_secs(60);

const TLS_HANDSHAKE: u8 = 0x16;

#[derive(Debug, Clone)]
pub struct Request {
    /// When its head had arrived.
    pub at: Timestamp,
    /// Just before its answer was written.
    pub answered: Option<Timestamp>,
    /// The client's address.
    pub from: IpAddr,
    pub method: String,
    /// Such as `https://a.example/x?y`.
    pub url: String,
    /// The Host header, with any port.
    pub host: String,
    /// With any query.
    pub path: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    /// How often this URL was requested before.
    pub repeats: usize,
    /// Whether it came over a TLS session that an earlier connection began.
    pub is_resumed: bool,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0 == name).map(|header| header.1.as_str())
    }
}

type Handler = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

struct Shared {
    handler: Mutex<Handler>,
    clock: Option<Arc<dyn Clock>>,
    certificate: Mutex<Certificate>,
    requests: Mutex<Vec<Request>>,
    tunnels: Mutex<Vec<Request>>,
    is_stopped: AtomicBool,
}

/// Stops listening when it is dropped.
pub struct Server {
    port: u16,
    shared: Arc<Shared>,
}

impl Server {
    /// Stamps requests with the real time.
    pub fn start(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::on_clock(None, handler)
    }

    pub fn on_clock(
        clock: Option<Arc<dyn Clock>>,
        handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (requests, tunnels, is_stopped) = Default::default();
        let (handler, certificate) =
            (Mutex::new(Arc::new(handler) as Handler), Mutex::new(Certificate::Valid));
        let shared =
            Arc::new(Shared { handler, clock, certificate, requests, tunnels, is_stopped });
        let server = Self { port: listener.local_addr().unwrap().port(), shared: shared.clone() };
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .take_while(|_| !shared.is_stopped.load(Ordering::SeqCst))
                .flatten()
            {
                let shared = shared.clone();
                // A client that hangs up early is no fault.
                std::thread::spawn(move || shared.accept(stream).is_ok());
            }
        });
        server
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// An `http://127.0.0.1` URL of this server. With an empty path it is the address for
    /// `--proxy`.
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn replace_handler(&self, handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        *self.shared.handler.lock().unwrap() = Arc::new(handler);
    }

    pub fn present(&self, certificate: Certificate) {
        *self.shared.certificate.lock().unwrap() = certificate;
    }

    /// Every request so far but `CONNECT`, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// Every `CONNECT` so far.
    pub fn tunnels(&self) -> Vec<Request> {
        self.shared.tunnels.lock().unwrap().clone()
    }

    pub fn paths(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.path).collect()
    }

    pub fn urls(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.url).collect()
    }

    pub fn await_requests(&self, count: usize) {
        self.wait_until(|requests| requests.len() >= count);
    }

    pub fn wait_until(&self, holds: impl Fn(&[Request]) -> bool) {
        let started = Instant::now();
        while !holds(&self.shared.requests.lock().unwrap()) {
            assert!(
                started.elapsed() < PATIENCE,
                "the awaited request never came: {:?}",
                self.urls()
            );
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Ordering::SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Shared {
    fn accept(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let from = stream.peer_addr()?.ip();
        let (mut hostname, mut first) = ("127.0.0.1".to_owned(), [0]);
        while stream.peek(&mut first)? == 1 && first != [TLS_HANDSHAKE] {
            let request = self.read(&mut stream, "http", from)?;
            if request.method != "CONNECT" {
                return self.answer(request).send(&mut stream);
            }
            hostname = request.path.rsplit_once(':').unwrap().0.into();
            self.tunnels.lock().unwrap().push(request);
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        }
        let config = self.certificate.lock().unwrap().config(&hostname);
        let mut stream = StreamOwned::new(ServerConnection::new(config).unwrap(), stream);
        let request = self.read(&mut stream, "https", from)?;
        let is_resumed = stream.conn.handshake_kind() == Some(rustls::HandshakeKind::Resumed);
        let reply = self.answer(Request { is_resumed, ..request });
        let is_abrupt = reply.is_abrupt;
        reply.send(&mut stream)?;
        if !is_abrupt {
            stream.conn.send_close_notify();
        }
        stream.flush()
    }

    fn read(&self, stream: &mut dyn Read, scheme: &str, from: IpAddr) -> io::Result<Request> {
        // Byte by byte, since what follows a `CONNECT` belongs to the tunnel.
        let (mut head, mut byte) = (Vec::new(), [0]);
        while !head.ends_with(b"\r\n\r\n") {
            stream.read_exact(&mut byte)?;
            head.extend(byte);
        }
        let at = self.now();
        let head = String::from_utf8_lossy(&head);
        let [method, path, _] = head.lines().next().unwrap().split(' ').collect::<Vec<_>>()[..]
        else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let fields = head.lines().skip(1).filter_map(|line| line.split_once(':'));
        let headers: Vec<(String, String)> =
            fields.map(|(name, value)| (name.to_lowercase(), value.trim().into())).collect();
        let host = headers
            .iter()
            .find(|header| header.0 == "host")
            .map(|header| header.1.clone())
            .unwrap_or_default();
        let url = format!("{scheme}://{host}{path}");
        Ok(Request {
            at,
            answered: None,
            from,
            method: method.into(),
            url,
            host,
            path: path.into(),
            headers,
            repeats: 0,
            is_resumed: false,
        })
    }

    fn answer(&self, mut request: Request) -> Reply {
        let index = {
            let mut requests = self.requests.lock().unwrap();
            request.repeats = requests
                .iter()
                .rfind(|last| last.url == request.url)
                .map_or(0, |last| last.repeats + 1);
            requests.push(request.clone());
            requests.len() - 1
        };
        let handler = self.handler.lock().unwrap().clone();
        let reply = handler(&request).at(&request.url);
        self.requests.lock().unwrap()[index].answered = Some(self.now());
        reply
    }

    fn now(&self) -> Timestamp {
        self.clock.as_ref().map_or_else(|| SystemTime::now().into(), |clock| clock.now())
    }
}
