//! The `knigge-audit` program.

fn main() -> std::process::ExitCode {
    knigge_conformance::run(std::env::args_os(), None)
}
