//! A timestamp authority made of calls to `openssl`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::Mutex;

use knigge::policy::log::Digest;
use knigge::policy::{Timestamp, Url};
use tempfile::TempDir;

pub const RSA: &str = "rsa:2048";
pub const EC: &str = "ec -pkeyopt ec_paramgen_curve:P-256";

const SETTINGS: &str = "
[req]
distinguished_name = names
[names]
commonName = supplied
[ca]
default_ca = issuer
[issuer]
database = issued
new_certs_dir = .
rand_serial = yes
unique_subject = no
default_md = sha256
policy = names
[root]
basicConstraints = critical,CA:TRUE
[web_issuer]
basicConstraints = critical,CA:TRUE
extendedKeyUsage = serverAuth
[stamper]
extendedKeyUsage = critical,timeStamping
[uncritical]
extendedKeyUsage = timeStamping
[also_web]
extendedKeyUsage = critical,timeStamping,serverAuth
[any_use]
basicConstraints = CA:FALSE
[encrypter]
extendedKeyUsage = critical,timeStamping
keyUsage = keyEncipherment
[tsa]
default_tsa = service
[service]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 2.999.1
digests = sha256, sha512
ess_cert_id_alg = sha256
";

pub struct Tsa(Mutex<TempDir>);

impl Tsa {
    /// With a root in `ca.pem`, and a key of this kind in `tsa.pem`.
    pub fn new(key: &str) -> Self {
        let tsa = Self(TempDir::new().unwrap().into());
        tsa.write("issued", "");
        tsa.configure("");
        tsa.issue("ca", "ca", "root", key, 9000);
        tsa.issue("tsa", "ca", "stamper", key, 9000);
        tsa
    }

    /// Changes the section of `openssl ts`.
    pub fn configure(&self, lines: &str) {
        self.write("settings", format!("{SETTINGS}{lines}\n"));
    }

    /// A certificate that is valid from 2020 until this year begins.
    pub fn issue(&self, name: &str, issuer: &str, section: &str, key: &str, year: u32) {
        self.openssl(&format!(
            "req -config settings -new -newkey {key} -nodes -subj /CN={name} -keyout {name}.key \
             -out request"
        ));
        let by = if name == issuer { "-selfsign".into() } else { format!("-cert {issuer}.pem") };
        self.openssl(&format!(
            "ca -config settings -batch -notext -in request -out {name}.pem -extensions {section} \
             {by} -keyfile {issuer}.key -startdate 20200101000000Z -enddate {year}0101000000Z"
        ));
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.lock().unwrap().path().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.0.lock().unwrap().path().join(name), content).unwrap();
    }

    /// Returns its output.
    #[track_caller]
    pub fn openssl(&self, words: &str) -> Vec<u8> {
        let folder = self.0.lock().unwrap();
        let mut command = Command::new("openssl");
        let output = command.current_dir(folder.path()).args(words.split_whitespace()).output();
        let output = output.expect("these tests need the program openssl");
        assert!(output.status.success(), "{words}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub fn query(&self, digest: Digest) -> Vec<u8> {
        self.openssl(&format!("ts -query -sha256 -cert -digest {digest}"))
    }

    /// The reply of `openssl ts`, at the real time.
    pub fn reply(&self, query: &[u8]) -> Vec<u8> {
        self.write("query", query);
        self.openssl("ts -reply -config settings -queryfile query")
    }

    /// The token of that reply.
    pub fn token(&self, query: &[u8]) -> Vec<u8> {
        self.write("reply", self.reply(query));
        self.openssl("ts -reply -config settings -in reply -token_out")
    }

    /// The same with another time, signed again by the certificate `signer`. `openssl ts` takes
    /// neither a time nor an unfit certificate.
    pub fn token_at(&self, query: &[u8], time: Timestamp, signer: &str, flags: &str) -> Vec<u8> {
        self.write("token", self.token(query));
        let mut info = self.openssl("cms -verify -noverify -inform DER -in token -binary");
        let is_time = |it: &[u8]| it.starts_with(b"\x18\x0f20") && it.ends_with(b"Z");
        let start = info.windows(17).rposition(is_time).unwrap() + 2;
        let time = format!("{time:.0}").replace(['-', ':', 'T'], "");
        info[start..start + 15].copy_from_slice(time.as_bytes());
        self.write("info", info);
        self.openssl(&format!(
            "cms -sign -nodetach -binary -nosmimecap -in info -outform DER -econtent_type \
             id-smime-ct-TSTInfo -signer {signer}.pem -inkey {signer}.key {flags}"
        ))
    }

    pub fn reply_at(&self, query: &[u8], time: Timestamp) -> Vec<u8> {
        self.write("token", self.token_at(query, time, "tsa", "-cades"));
        self.openssl("ts -reply -config settings -token_in -in token")
    }

    /// Has OpenSSL verify a token, and returns the time that it reads there.
    #[track_caller]
    pub fn verify(&self, token: &[u8], digest: &str) -> String {
        self.write("token", token);
        self.openssl(&format!("ts -verify -digest {digest} -in token -token_in -CAfile ca.pem"));
        let text = self.openssl("ts -reply -config settings -token_in -in token -text");
        let text = String::from_utf8(text).unwrap();
        text.lines().find_map(|line| line.strip_prefix("Time stamp: ")).unwrap().into()
    }
}

/// Answers each POST of a timestamp query on loopback, one at a time, with a status and a body.
pub fn serve(answer: impl Fn(&[u8]) -> (u16, Vec<u8>) + Send + 'static) -> Url {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/tsr", listener.local_addr().unwrap()).parse().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let lines = (&mut stream).lines().map_while(Result::ok);
            let head =
                Vec::from_iter(lines.take_while(|it| !it.is_empty()).map(|it| it.to_lowercase()));
            let length = head.iter().find_map(|it| it.strip_prefix("content-length: "));
            let mut query = vec![0; length.map_or(0, |it| it.parse().unwrap())];
            // A crawl that ends may hang up at any point.
            if head.is_empty() || stream.read_exact(&mut query).is_err() {
                continue;
            }
            assert_eq!(head[0], "post /tsr http/1.1");
            assert!(head.contains(&"content-type: application/timestamp-query".into()));
            let (status, body) = answer(&query);
            let head = format!("HTTP/1.1 {status} \r\nContent-Length: {}\r\n\r\n", body.len());
            let _ = stream.get_mut().write_all(&[head.as_bytes(), &body].concat());
        }
    });
    url
}
