//! The tour's clock, and the loopback proxy that plays every site. Nothing leaves this machine.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use knigge::Clock;
use knigge::policy::Timestamp;

use crate::sites::Sites;

/// 3 March 2026, 09:00 in Berlin.
const START: i64 = 1_772_524_800_000_000;
const DAY: u64 = 86_400_000;

/// A clock that skips every wait, so that weeks of polite crawling take seconds. It counts
/// milliseconds.
#[derive(Debug, Default)]
pub struct Calendar {
    elapsed: AtomicU64,
    /// No wait runs past this.
    stop: AtomicU64,
}

impl Calendar {
    pub fn day(&self) -> u64 {
        self.elapsed.load(Ordering::Relaxed) / DAY
    }

    pub fn stop_on(&self, day: u64) {
        self.stop.store(day * DAY, Ordering::Relaxed);
    }
}

impl Clock for Calendar {
    fn now(&self) -> Timestamp {
        Timestamp::from_micros(START) + Duration::from_millis(self.elapsed.load(Ordering::Relaxed))
    }

    fn sleep(&self, duration: Duration) {
        let left =
            self.stop.load(Ordering::Relaxed).saturating_sub(self.elapsed.load(Ordering::Relaxed));
        // Like a real timer, it wakes a little late.
        self.elapsed.fetch_add((duration.as_millis() as u64 + 4).min(left), Ordering::Relaxed);
    }
}

/// Serves the sites until the program ends.
pub fn serve(calendar: Arc<Calendar>) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let sites = Sites::default();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            // The crawler may hang up early, and it logs any failure itself.
            let _ = answer(&stream, &sites, &calendar);
        }
    });
    Ok(address)
}

fn answer(mut stream: &TcpStream, sites: &Sites, calendar: &Calendar) -> io::Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(5)))?;
    let mut lines = BufReader::new(stream).lines();
    let mut target = || -> io::Result<String> {
        let head: Vec<String> =
            lines.by_ref().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        Ok(head
            .first()
            .and_then(|line| line.split(' ').nth(1))
            .ok_or(io::ErrorKind::InvalidData)?
            .into())
    };
    // First `CONNECT host:80`, then `GET /path` on the same connection.
    let authority = target()?;
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let reply = sites.reply(authority.trim_end_matches(":80"), &target()?, calendar.day());
    calendar.elapsed.fetch_add(reply.millis, Ordering::Relaxed);
    let headers: String =
        reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let (status, length, body) = (reply.status, reply.body.len(), reply.body);
    stream.write_all(
        format!("HTTP/1.1 {status} \r\nContent-Length: {length}\r\n{headers}\r\n{body}").as_bytes(),
    )
}
