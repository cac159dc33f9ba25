//! Web Bot Auth: the signatures (RFC 9421) by which a site can tell that a request is ours.
//!
//! Under a profile with `identity.signature_agent`, an [`Engine`](crate::Engine) permits nothing
//! until it is [given a key](crate::Engine::signing_with). Each ticket's headers then carry the
//! signature. Sites find the public keys in the [`Directory`].
//!
//! ```
//! use knigge_policy::signature::{Directory, Key};
//! use knigge_policy::{Engine, Profile};
//!
//! let profile = Profile::parse(br#"
//!     [identity]
//!     token = "ExampleBot"
//!     url = "https://example.org/bot"
//!     signature_agent = "https://example.org"
//! "#)?;
//! # let secret = [7; 32];
//! let key = Key::from_seed(&secret);
//! let directory = Directory::new(profile.identity(), vec![key.clone()])?;
//! assert!(directory.body().contains(key.id()));
//! let engine = Engine::new(profile)?.signing_with(key);
//! # Ok::<(), knigge_policy::Error>(())
//! ```

mod base;
mod directory;
mod key;
// It reads a file, as nothing under `src` may, and it needs private items.
#[cfg(test)]
#[path = "../../../tests/signature/outside.rs"]
mod outside;
mod request;

pub use directory::Directory;
pub use key::Key;
pub(crate) use request::{Signature, Signer};
