//! TLS over any transport. ureq's own remembers the sessions of only 32 hosts, and a client that
//! keeps no connection open pays for each full handshake.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use rustls::client::Resumption;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport, TransportAdapter,
};

use super::socket::time_left;
use super::{BUFFER, PASSED_ON, invalid};

/// For how many hosts a session is kept, in memory only. Each holds its certificates, of a few kB.
const HOSTS: usize = 8192;

/// rustls sizes its cache in sessions, at this many to a host.
const SESSIONS_A_HOST: usize = 8;

/// Trusts the certificates in a PEM file, or else Mozilla's.
pub(super) fn config(ca_file: Option<&Path>) -> crate::Result<Arc<ClientConfig>> {
    let mozilla = || Ok(RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() });
    let roots = ca_file.map_or_else(mozilla, read_roots)?;
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| invalid(format!("TLS cannot be set up: {error}")))?;
    let mut config = builder.with_root_certificates(roots).with_no_client_auth();
    config.resumption = Resumption::in_memory_sessions(HOSTS * SESSIONS_A_HOST);
    Ok(config.into())
}

fn read_roots(path: &Path) -> crate::Result<RootCertStore> {
    let (file, mut roots) = (path.display(), RootCertStore::empty());
    let bytes = std::fs::read(path)
        .map_err(|error| crate::Error::io(format!("cannot read {file}"), error))?;
    for item in CertificateDer::pem_slice_iter(encoding_rs::UTF_8.decode(&bytes).0.as_bytes()) {
        let certificate =
            item.map_err(|error| invalid(format!("{file} is no valid PEM file: {error}")))?;
        let damaged = format!("certificate {} in {file} is damaged", roots.len() + 1);
        roots.add(certificate).map_err(|_| invalid(damaged))?;
    }
    if roots.is_empty() {
        return Err(invalid(format!("{file} holds no certificate in PEM form")));
    }
    Ok(roots)
}

pub(super) struct Tls {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    plain: LazyBuffers,
}

impl Tls {
    /// Shakes hands, so that a failure is known to precede the request. The time limit of
    /// `details` runs from `started`.
    pub fn if_needed(
        transport: Box<dyn Transport>,
        config: &Arc<ClientConfig>,
        details: &ConnectionDetails,
        started: Instant,
    ) -> Result<Box<dyn Transport>, Error> {
        if !details.needs_tls() || transport.is_tls() {
            return Ok(transport);
        }
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned());
        let name = name.map_err(|_| Error::Tls("no certificate can be for such a name"))?;
        let below = TransportAdapter::new(transport, details.current_time.clone());
        let mut stream = StreamOwned::new(ClientConnection::new(config.clone(), name)?, below);
        let after = time_left(details.timeout, started)?.into();
        stream.sock.set_timeout(NextTimeout { after, ..details.timeout });
        stream.conn.complete_io(&mut stream.sock)?;
        Ok(Self { stream, plain: LazyBuffers::new(BUFFER, PASSED_ON) }.boxed())
    }
}

impl Transport for Tls {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.plain
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.plain.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let received = self.stream.read(self.plain.input_append_buf())?;
        self.plain.input_appended(received);
        Ok(received > 0)
    }

    /// Only a pool asks, and no connection is used twice.
    fn is_open(&mut self) -> bool {
        false
    }

    fn is_tls(&self) -> bool {
        true
    }
}

impl std::fmt::Debug for Tls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}

/// The same as a link in a chain of ureq's own connectors.
#[derive(Debug)]
pub(super) struct Secure(pub Arc<ClientConfig>);

impl<Below: Transport> Connector<Below> for Secure {
    type Out = Box<dyn Transport>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        below: Option<Below>,
    ) -> Result<Option<Self::Out>, Error> {
        below.map(|it| Tls::if_needed(it.boxed(), &self.0, details, Instant::now())).transpose()
    }
}
