//! A relay in front of a server, which delays and counts the round trips.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

pub struct Relay {
    pub address: SocketAddr,
    trips: Arc<AtomicU64>,
}

impl Relay {
    /// Its threads end with the process.
    pub fn start(server: SocketAddr, delay: Duration) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let relay = Self { address: listener.local_addr()?, trips: Arc::default() };
        let trips = relay.trips.clone();
        std::thread::spawn(move || {
            listener.incoming().try_for_each(|client| {
                connect(client?, TcpStream::connect(server)?, delay, trips.clone())
            })
        });
        Ok(relay)
    }

    /// How often a client has spoken after the server had, since the last call.
    pub fn take_trips(&self) -> u64 {
        self.trips.swap(0, Ordering::Relaxed)
    }
}

fn connect(
    mut client: TcpStream,
    mut server: TcpStream,
    delay: Duration,
    trips: Arc<AtomicU64>,
) -> io::Result<()> {
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (from_client, from_server) = (client.try_clone()?, server.try_clone()?);
    let (sender, under_way) = mpsc::channel();
    let has_answered = Arc::new(AtomicBool::new(true));
    let answers = has_answered.clone();
    std::thread::spawn(move || {
        each_chunk(from_client, |chunk| {
            trips.fetch_add(has_answered.swap(false, Ordering::Relaxed).into(), Ordering::Relaxed);
            sender.send((Instant::now() + delay, chunk.to_vec())).map_err(io::Error::other)
        })
    });
    std::thread::spawn(move || {
        for (arrival, chunk) in under_way {
            std::thread::sleep(arrival.saturating_duration_since(Instant::now()));
            server.write_all(&chunk)?;
        }
        server.shutdown(Shutdown::Both)
    });
    std::thread::spawn(move || {
        each_chunk(from_server, |chunk| {
            answers.store(true, Ordering::Relaxed);
            client.write_all(chunk)
        })
    });
    Ok(())
}

fn each_chunk(
    mut from: TcpStream,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 18];
    while let length @ 1.. = from.read(&mut buffer)? {
        take(&buffer[..length])?;
    }
    Ok(())
}
