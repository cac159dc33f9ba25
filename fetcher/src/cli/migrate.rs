//! `knigge migrate`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use super::StateArgs;
use super::report::{self, count};

/// Move a state from its folder to PostgreSQL, and close the folder for good
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    state: StateArgs,
    /// The postgres:// URL of a database that holds no state yet
    #[arg(long, value_name = "URL")]
    to: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let folder = Path::new(&self.state.state);
        let moved = crate::migrate(folder, &self.to)?;
        if self.json {
            return report::print_json(
                &serde_json::json!({"target": moved.target, "rows": moved.rows}),
            );
        }
        let key_file = self.state.key_file.unwrap_or_else(|| folder.join("master.key"));
        report::print(&format!(
            "Moved {} to {} and checked the copy.\nGive each worker that URL as --state, and a \
             copy of {} as --key-file.\nThen delete {}*: no later opt-out erases the pages in \
             there.\n",
            count(moved.rows, "row"),
            moved.target,
            key_file.display(),
            folder.join("state.sqlite").display(),
        ))
    }
}
