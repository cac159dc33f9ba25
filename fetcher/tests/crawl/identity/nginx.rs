//! The key directory, as a real nginx serves it from our snippet.

use super::{program, write_profile};
use crate::nginx::Nginx;
use crate::program::Program;
use crate::support::server_pem;

/// Serves a directory of two keys over https, with settings around it that could spoil it.
pub fn serve_directory() -> (Program, Nginx) {
    let program = program("");
    program.write("server.pem", server_pem("127.0.0.1"));
    let nginx = Nginx::with(&program, |port| {
        write_profile(
            &program,
            &format!("signature_agent = 'https://127.0.0.1:{port}'\nsignature_keys = '2, 1'"),
        );
        let text = std::fs::read_to_string(program.folder().join("bot.toml")).unwrap();
        program.write(
            "bot.toml",
            text.replace("https://example.org/bot", &format!("https://127.0.0.1:{port}/bot")),
        );
        program.run("identity directory --profile bot.toml --out www").exits(0);
        format!(
            "listen 127.0.0.1:{port} ssl; ssl_certificate server.pem; ssl_certificate_key server.pem;
             gzip on; gzip_types *; gzip_min_length 1; charset utf-8; add_header X-Other 1;
             location ~ /\\. {{ deny all; }}
             location = /bot {{ return 200 'ExampleBot/1.0 (+https://127.0.0.1:{port}/bot)
                 https://127.0.0.1:{port}/.well-known/http-message-signatures-directory'; }}
             include www/signatures-directory.nginx.conf;"
        )
    });
    (program, nginx)
}

#[test]
#[ignore = "needs nginx: .ci/nginx cargo test --workspace"]
fn the_snippet_serves_a_directory_that_passes_the_check() {
    let (program, _nginx) = serve_directory();
    let ran = program.run("identity check --allow-private --ca-file ca.pem").exits(0);
    assert!(ran.stdout.starts_with("pass  directory"), "{ran:?}");
}
