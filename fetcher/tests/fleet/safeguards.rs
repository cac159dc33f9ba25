//! Settings that make psql stricter are honoured or refused, and never ignored.

use std::ffi::OsStr;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection};

use crate::connecting::open;
use crate::database::{Database, cluster};
use crate::workplace::{QUICK, Workplace, fail, succeed, until};

/// Splits `words` at spaces, and runs in the workplace.
fn openssl(place: &Workplace, words: &str) {
    succeed(Command::new("openssl").current_dir(place.path("")).args(words.split(' ')));
}

/// Lets `openssl ca` act for `ca.crt` and `ca.key`.
fn make_authority(place: &Workplace) {
    let settings = "[ca]\ndefault_ca=it\n[it]\ndatabase=index\ncrlnumber=number\n\
        certificate=ca.crt\nprivate_key=ca.key\ndefault_md=sha256\ndefault_crl_days=1\n";
    for (name, content) in [("settings", settings), ("index", ""), ("number", "01")] {
        fs::write(place.path(name), content).unwrap();
    }
}

/// Writes the lists `clean`, `expired` and `revoked` in the name of the cluster's authority.
fn make_lists(place: &Workplace, cluster: &Path) {
    for name in ["ca.crt", "ca.key", "server.crt"] {
        fs::copy(cluster.join(name), place.path(name)).unwrap();
    }
    make_authority(place);
    let past = "-crl_lastupdate 20200101000000Z -crl_nextupdate 20200102000000Z";
    openssl(place, "ca -config settings -gencrl -out clean");
    openssl(place, &format!("ca -config settings -gencrl {past} -out expired"));
    openssl(place, "ca -config settings -revoke server.crt");
    openssl(place, "ca -config settings -gencrl -out revoked");
}

/// Expects `knigge` to connect or to name this cause, and psql, if it is installed, to do alike.
#[track_caller]
fn expect(place: &Workplace, url: &str, variables: &[(&str, &str)], cause: Option<&str>) {
    let mut knigge = open(place, url);
    knigge.envs(variables.iter().copied());
    match cause {
        None => drop(succeed(&mut knigge)),
        Some(cause) => {
            let message = fail(&mut knigge);
            assert!(message.contains(cause), "{variables:?} {url}: {message}");
        }
    }
    let mut psql = Command::new("psql");
    psql.current_dir(place.path("")).env_clear().envs(variables.iter().copied());
    psql.env("HOME", place.path("")).env("PATH", std::env::var_os("PATH").unwrap());
    if let Ok(output) = psql.args(["--no-password", "--command", "SELECT", url]).output() {
        assert_eq!(output.status.success(), cause.is_none(), "{variables:?} {url}: {output:?}");
    }
}

#[test]
fn libpq_safeguards_that_cannot_be_honoured_stop_the_start() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("postgres://bot@{}/crawl?connect_timeout=1", listener.local_addr().unwrap());
    let place = Workplace::new("", QUICK);
    for (parameter, variable, value, cause) in [
        ("gssencmode", "PGGSSENCMODE", "require", "PGGSSENCMODE"),
        ("requirepeer", "PGREQUIREPEER", "other", "PGREQUIREPEER"),
        ("require_auth", "PGREQUIREAUTH", "scram-sha-256", "PGREQUIREAUTH"),
        ("sslcertmode", "PGSSLCERTMODE", "require", "other than as disable or allow"),
        ("sslnegotiation", "PGSSLNEGOTIATION", "direct", "PGSSLNEGOTIATION"),
        ("min_protocol_version", "PGMINPROTOCOLVERSION", "3.2", "PGMINPROTOCOLVERSION"),
        ("service", "PGSERVICE", "crawl", "PGSERVICE"),
        ("hostaddr", "PGHOSTADDR", "127.0.0.1", "PGHOSTADDR"),
        ("target_session_attrs", "PGTARGETSESSIONATTRS", "standby", "accepts writes"),
        ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", "TLSv1.4", "is none of"),
        ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", "TLSv1.1", "allow neither"),
        ("sslcrl", "PGSSLCRL", "list", "need a file as sslrootcert"),
        ("sslcrldir", "PGSSLCRLDIR", "lists", "need a file as sslrootcert"),
    ] {
        for message in [
            fail(open(&place, &url).env(variable, value)),
            fail(&mut open(&place, &format!("{url}&{parameter}={value}"))),
        ] {
            assert!(message.contains(cause), "{parameter}: {message}");
        }
    }
    let message = fail(open(&place, &url).env("PGSSLROOTCERT", OsStr::from_bytes(b"caf\xE9.pem")));
    assert!(message.contains("cannot read"), "{message}");
    let own_roots = [("PGSSLROOTCERT", "system"), ("SSL_CERT_FILE", "a"), ("SSL_CERT_DIR", "b")];
    assert!(fail(open(&place, &url).envs(own_roots)).contains("name the file instead"));
    assert!(listener.accept().is_err());
}

#[test]
fn libpq_safeguards_refuse_a_server_without_tls_under_pgrequiressl() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://bot:pw@{}/crawl", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut stream, mut received) = (listener.accept().unwrap().0, Vec::new());
        stream.write_all(b"N").unwrap();
        stream.read_to_end(&mut received).unwrap()
    });
    let message = fail(open(&Workplace::new("", QUICK), &url).env("PGREQUIRESSL", "1"));
    assert!(message.contains("does not support TLS"), "{message}");
    // The request for TLS, and no login.
    assert_eq!(server.join().unwrap(), 8);
}

#[test]
#[ignore = "needs .ci/postgres"]
fn libpq_safeguards_refuse_a_revoked_certificate_as_psql_does() {
    let cluster = cluster();
    let database = Database::new();
    let place = Workplace::new("", QUICK);
    make_lists(&place, &cluster);
    fs::create_dir(place.path(".postgresql")).unwrap();
    fs::copy(cluster.join("ca.crt"), place.path(".postgresql/root.crt")).unwrap();
    let at = |mode: &str| format!("{}?sslmode={mode}", database.url);
    let urls =
        [at("require"), at("verify-ca"), at("verify-full").replace("127.0.0.1", "localhost")];

    for (list, cause) in
        [("clean", None), ("expired", Some("expired")), ("revoked", Some("Revoked"))]
    {
        let folder = format!("{list}.d");
        fs::create_dir(place.path(&folder)).unwrap();
        fs::copy(place.path(list), place.path(&format!("{folder}/list.crl"))).unwrap();
        openssl(&place, &format!("rehash {folder}"));
        expect(&place, &urls[1], &[("PGSSLCRL", list)], cause);
        expect(&place, &format!("{}&sslcrldir={folder}", urls[1]), &[], cause);
        fs::copy(place.path(list), place.path(".postgresql/root.crl")).unwrap();
        urls.iter().for_each(|url| expect(&place, url, &[], cause));
    }
    // A list that is named replaces the usual one.
    expect(&place, &urls[1], &[("PGSSLCRL", "clean")], None);
    fs::create_dir(place.path("empty")).unwrap();
    expect(&place, &urls[1], &[("PGSSLCRLDIR", "empty")], Some("openssl rehash"));

    // psql reads only one list of an issuer, and skips a file that it cannot read.
    let both = ["clean", "revoked"].map(|list| fs::read(place.path(list)).unwrap()).concat();
    fs::write(place.path("both"), both).unwrap();
    for (list, cause) in [("both", "Revoked"), ("absent", "cannot read"), ("key", "holds no")] {
        let message = fail(open(&place, &urls[1]).env("PGSSLCRL", list));
        assert!(message.contains(cause), "{list}: {message}");
    }

    // Another authority's list says nothing of this server.
    openssl(&place, "req -x509 -newkey rsa:2048 -nodes -subj /CN=Other -keyout ca.key -out ca.crt");
    openssl(&place, "ca -config settings -gencrl -out other");
    expect(&place, &urls[1], &[("PGSSLCRL", "other")], Some("UnknownRevocationStatus"));
}

#[test]
#[ignore = "needs .ci/postgres"]
fn libpq_safeguards_heed_a_list_of_the_future_among_the_roots_or_against_the_root() {
    let cluster = cluster();
    let database = Database::new();
    let place = Workplace::new("", QUICK);
    make_lists(&place, &cluster);
    make_authority(&place);
    let later = "-crl_lastupdate 20900101000000Z -crl_nextupdate 20900102000000Z";
    openssl(&place, &format!("ca -config settings -gencrl {later} -out future"));
    openssl(&place, "ca -config settings -revoke ca.crt");
    openssl(&place, "ca -config settings -gencrl -out withdrawn");
    openssl(&place, "req -x509 -newkey rsa:2048 -nodes -subj /CN=Other -keyout b.key -out other");
    for extra in ["clean", "revoked", "other"] {
        let content = ["ca.crt", extra].map(|part| fs::read(place.path(part)).unwrap()).concat();
        fs::write(place.path(&format!("ca+{extra}")), content).unwrap();
    }
    let url = format!("{}?sslmode=verify-full", database.url).replace("127.0.0.1", "localhost");
    for (roots, list, cause) in [
        ("ca.crt", "future", Some("not yet valid")),
        ("ca.crt", "withdrawn", Some("root in sslrootcert is revoked")),
        ("ca+other", "withdrawn", Some("UnknownIssuer")),
        ("ca+other", "clean", None),
        ("ca+revoked", "clean", Some("Revoked")),
        ("ca+clean", "clean", None),
    ] {
        expect(&place, &url, &[("PGSSLROOTCERT", roots), ("PGSSLCRL", list)], cause);
    }
    // Alone, a list among the roots turns no check on.
    expect(&place, &url, &[("PGSSLROOTCERT", "ca+revoked")], None);
}

#[test]
#[ignore = "needs .ci/postgres"]
fn libpq_safeguards_refuse_a_revoked_intermediate_that_is_among_the_roots() {
    // The cluster stands for a machine that has `openssl`.
    let place = Workplace::new("", QUICK);
    make_authority(&place);
    for (name, signed) in [
        ("ca", "-days 1"),
        ("middle", "-CA ca.crt -CAkey ca.key"),
        ("server", "-CA middle.crt -CAkey middle.key -addext basicConstraints=CA:FALSE"),
    ] {
        let files = format!("-keyout {name}.key -out {name}.crt");
        openssl(
            &place,
            &format!("req -x509 -newkey rsa:2048 -nodes -subj /CN={name} {files} {signed}"),
        );
    }
    openssl(&place, "ca -config settings -gencrl -cert middle.crt -keyfile middle.key -out below");
    openssl(&place, "ca -config settings -gencrl -out clean");
    openssl(&place, "ca -config settings -revoke middle.crt");
    openssl(&place, "ca -config settings -gencrl -out revoked");
    let join = |name, parts: [&str; 2]| {
        let content = parts.map(|part| fs::read(place.path(part)).unwrap()).concat();
        fs::write(place.path(name), content).unwrap();
    };
    join("roots", ["middle.crt", "ca.crt"]);
    let certificate = CertificateDer::from_pem_file(place.path("server.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(place.path("server.key")).unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![certificate], key).unwrap();

    for (list, is_trusted) in [("clean", true), ("revoked", false)] {
        join("lists", ["below", list]);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("postgres://bot@{}/a?sslmode=verify-ca", listener.local_addr().unwrap());
        let mut tls = ServerConnection::new(config.clone().into()).unwrap();
        let server = std::thread::spawn(move || {
            let mut stream = listener.accept().unwrap().0;
            stream.read_exact(&mut [0; 8]).and_then(|()| stream.write_all(b"S")).unwrap();
            tls.complete_io(&mut stream).is_ok()
        });
        let variables = [("PGSSLROOTCERT", "roots"), ("PGSSLCRL", "lists")];
        let message = fail(open(&place, &url).envs(variables));
        assert_eq!(message.contains("Revoked"), !is_trusted, "{message}");
        assert_eq!(server.join().unwrap(), is_trusted, "{message}");
    }
}

#[test]
#[ignore = "needs .ci/postgres"]
fn libpq_safeguards_bound_the_version_of_tls() {
    let database = Database::new();
    let place = Workplace::new("", QUICK);
    let url = format!("{}?sslmode=require&gssencmode=disable", database.url);
    for (variable, version) in
        [("PGSSLMAXPROTOCOLVERSION", "TLSv1.2"), ("PGSSLMINPROTOCOLVERSION", "TLSv1.3")]
    {
        let mut command = open(&place, &url);
        let worker = place.start(variable, command.env(variable, version).args(["--follow", "-v"]));
        until(variable, || !worker.log().is_empty());
        let connection = format!(
            "pg_stat_ssl JOIN pg_stat_activity USING (pid) \
             WHERE application_name = '{variable}' AND version = '{version}'"
        );
        assert_eq!(database.count(&connection), 1, "{}", worker.log());
    }
    let crossed = [("PGSSLMINPROTOCOLVERSION", "TLSv1.3"), ("PGSSLMAXPROTOCOLVERSION", "TLSv1.2")];
    expect(&place, &url, &crossed, Some("allow neither"));
}

#[test]
#[ignore = "needs .ci/postgres"]
fn libpq_safeguards_guard_the_clients_key() {
    let cluster = cluster();
    let database = Database::new();
    let place = Workplace::new("", QUICK);
    fs::copy(cluster.join("client.key"), place.path("client.key")).unwrap();
    let certificate = cluster.join("client.crt");
    let url = format!("{}?sslmode=require&sslcert={}", database.url, certificate.display());
    let key = [("PGSSLKEY", "client.key")];
    for (mode, cause) in [(0o600, None), (0o644, Some("chmod 600"))] {
        fs::set_permissions(place.path("client.key"), PermissionsExt::from_mode(mode)).unwrap();
        expect(&place, &url, &key, cause);
    }
    // The key is not even read.
    succeed(open(&place, &url).envs(key).env("PGSSLCERTMODE", "disable"));
}
