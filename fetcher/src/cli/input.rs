//! Questions to the user.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;

/// Asks on a terminal, where anything but a yes is a no. A script is not asked, so it never hangs.
pub fn is_declined(question: &str) -> Result<bool> {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return Ok(false);
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(!matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
