//! URLs, variables, passwords and TLS.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::database::{Database, cluster};
use crate::support::{Server, authority_pem};
use crate::workplace::{QUICK, Workplace, fail, succeed, until};

/// Creates the state if need be.
pub fn open(place: &Workplace, url: &str) -> Command {
    let mut command = place.program();
    command.args(["crawl", "--profile", "profile", "--key-file", "key", "--state", url]);
    command
}

#[test]
fn no_mistyped_url_shows_its_password_or_becomes_a_folder() {
    // It hangs up on everyone.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let place = Workplace::new("", QUICK);
    for url in [
        "postgres://bot:SECRET@HOST/crawl",
        " POSTGRESQL://bot:SECRET@HOST/crawl",
        "postgres://bot:SECRET@SECRET@HOST/crawl",
        "postgres://bot:1/SECRET@HOST/crawl",
        "postgres://bot:1?SECRET@HOST/crawl",
        "postgres://bot:SECRET#SECRET@HOST/crawl",
        "postgres://bot:SECRET%ff@HOST/crawl",
        "postgres://bot;SECRET@HOST/crawl",
        "postgres://bot:SECRET/crawl",
        "postgres://bot:SECRET%40HOST/crawl",
        "postgres://HOST/crawl?password=SECRET&SECRET",
        "postgres://HOST/crawl?pasword=SECRET",
        "postgres://HOST/crawl&password=SECRET",
        "postgres://HOST/crawl?sslrootcert=a?password=SECRET",
        "postgres://HOST/crawl?sslmode=SECRET",
        "postgres:/bot:SECRET@HOST/crawl",
        "postgres//bot:SECRET@HOST/crawl",
        "postgress://bot:SECRET@HOST/crawl",
        "jdbc:postgresql://HOST/crawl?password=SECRET",
        "mysql://bot:SECRET@HOST/crawl",
        "bot:SECRET@HOST/crawl",
        "host=127.0.0.1 password=SECRET",
    ] {
        let url = url.replace("HOST", &server);
        let message = fail(open(&place, &url).args(["-v", "--log-format", "json"]))
            + &fail(place.program().args(["migrate", "--to", &url]));
        assert!(!message.to_uppercase().contains("SECRET"), "{url}: {message}");
    }
    let url = format!("postgres://bot:SECRET@{server}/crawl");
    for words in [
        "crawl URL",
        "status URL",
        "URL",
        "crawl --profile=URL",
        "export URL",
        "migrate --state s URL",
    ] {
        let message = fail(place.program().args(words.replace("URL", &url).split(' ')));
        assert!(
            message.contains("right after --state") && !message.contains("SECRET"),
            "{words}: {message}"
        );
    }
    assert_eq!(fs::read_dir(place.path("")).unwrap().count(), 2);
}

#[test]
fn a_server_that_never_answers_is_given_up_on() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://bot@{}/crawl?connect_timeout=1", listener.local_addr().unwrap());
    let error = knigge::State::open(url, &knigge::Options::default()).unwrap_err();
    assert!(error.is_transient() && error.to_string().contains("does not answer"), "{error}");
}

#[test]
#[ignore = "needs .ci/postgres"]
fn the_variables_the_password_file_a_socket_and_a_second_host_all_log_in() {
    let cluster = cluster();
    let database = Database::new();
    let (place, url) = (Workplace::new("", QUICK), &database.url);
    let (port, password, name) =
        (url.port().unwrap().to_string(), url.password().unwrap(), &database.name);
    let variables =
        [("PGHOST", "127.0.0.1"), ("PGPORT", &port), ("PGUSER", "admin"), ("PGDATABASE", name)];
    let by_variables = || {
        let mut command = open(&place, "postgresql://");
        command.envs(variables);
        command
    };
    succeed(by_variables().env("PGPASSWORD", password));
    succeed(
        by_variables()
            .env("PGPASSWORD", password)
            .env("PGHOST", &cluster)
            .env("PGSSLMODE", "require"),
    );
    let message = fail(by_variables().env("PGPASSWORD", "SECRET"));
    assert!(
        message.contains("password authentication failed") && !message.contains("SECRET"),
        "{message}"
    );
    let message = fail(by_variables().env("PGPASSWORD", password).env("PGUSER", "admin;SECRET"));
    assert!(
        message.contains("password authentication failed") && !message.contains("SECRET"),
        "{message}"
    );

    fs::write(place.path(".pgpass"), format!("\u{feff}127.0.0.1:{port}:*:admin:{password}\r\n"))
        .unwrap();
    fs::set_permissions(place.path(".pgpass"), PermissionsExt::from_mode(0o644)).unwrap();
    assert!(fail(&mut by_variables()).contains("chmod 600"));
    fs::set_permissions(place.path(".pgpass"), PermissionsExt::from_mode(0o600)).unwrap();
    succeed(&mut by_variables());

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let servers = format!("{},127.0.0.1:{port}", silent.local_addr().unwrap());
    succeed(&mut open(&place, &format!("postgres://admin@{servers}/{name}?connect_timeout=3")));
}

#[test]
#[ignore = "needs .ci/postgres"]
fn each_sslmode_means_what_it_means_to_libpq() {
    let cluster = cluster();
    let database = Database::new();
    let place = Workplace::new("", QUICK);
    fs::copy(cluster.join("ca.crt"), place.path("right")).unwrap();
    fs::write(place.path("wrong"), authority_pem()).unwrap();
    let at =
        |host: &str, query: &str| format!("{}?{query}", database.url).replace("127.0.0.1", host);

    // The certificate names localhost, and not its address.
    for (number, (host, query, is_encrypted)) in [
        ("127.0.0.1", "sslmode=disable", false),
        ("127.0.0.1", "sslmode=allow", false),
        ("127.0.0.1", "", true),
        ("127.0.0.1", "sslmode=prefer&sslrootcert=wrong", false),
        ("127.0.0.1", "sslmode=require&channel_binding=require", true),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=right", true),
        ("localhost", "sslmode=verify-full&sslrootcert=right", true),
    ]
    .into_iter()
    .enumerate()
    {
        let worker = place.start(
            &format!("tls{number}"),
            open(&place, &at(host, query)).args(["--follow", "-v"]),
        );
        until(query, || !worker.log().is_empty());
        let connection = format!(
            "pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'tls{number}'"
        );
        assert_eq!(
            database.count(&format!("{connection} AND ssl = {is_encrypted}")),
            1,
            "{query}: {}",
            worker.log()
        );
    }
    for (host, query, cause) in [
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=right", "not valid for name"),
        ("localhost", "sslmode=verify-full&sslrootcert=wrong", "invalid peer certificate"),
        ("localhost", "sslmode=verify-ca&sslrootcert=wrong", "invalid peer certificate"),
        ("localhost", "sslmode=require&sslrootcert=wrong", "invalid peer certificate"),
        ("localhost", "sslrootcert=system", "invalid peer certificate"),
        ("localhost", "sslmode=require&sslrootcert=system", "needs verify-full"),
        ("localhost", "sslmode=verify-ca", "needs sslrootcert"),
        ("localhost", "sslmode=require&sslrootcert=profile", "holds no certificate"),
    ] {
        let message = fail(&mut open(&place, &at(host, query)));
        assert!(message.contains(cause), "{query}: {message}");
    }
}

#[test]
fn a_server_without_tls_is_refused_where_tls_is_required() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://bot:pw@{}/crawl?sslmode=require", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut stream, mut received) = (listener.accept().unwrap().0, Vec::new());
        std::io::Write::write_all(&mut stream, b"N").unwrap();
        std::io::Read::read_to_end(&mut stream, &mut received).unwrap()
    });
    assert!(fail(&mut open(&Workplace::new("", QUICK), &url)).contains("does not support TLS"));
    // The request for TLS, and no login.
    assert_eq!(server.join().unwrap(), 8);
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_user_with_a_certificate_and_only_a_schema_of_its_own_can_crawl_and_erase() {
    let cluster = cluster();
    let database = Database::new();
    database.run("DROP ROLE IF EXISTS by_certificate; CREATE USER by_certificate");
    database.run("CREATE SCHEMA knigge AUTHORIZATION by_certificate");
    let (port, name, cluster) = (database.url.port().unwrap(), &database.name, cluster.display());
    let url = format!("postgres://by_certificate@127.0.0.1:{port}/{name}");
    let place = Workplace::new(
        format!("{url}?sslcert={cluster}/client.crt&sslkey={cluster}/client.key"),
        QUICK,
    );
    assert!(fail(&mut open(&place, &url)).contains("client certificate"));
    succeed(&mut place.crawl(&Server::start(crate::workplace::small_site), "http://one.example/"));
    succeed(&mut place.knigge("optout one.example"));
    assert!(place.status()["opt_outs"][0]["content_erased"].is_string());
}
