//! The `knigge` program.

fn main() -> std::process::ExitCode {
    knigge::run(std::env::args_os())
}
