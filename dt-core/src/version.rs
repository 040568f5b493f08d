//! The version check that every stored format shares.

use crate::error::{Result, error};

/// Refuses a version of `what` that this release does not know.
pub(crate) fn check(what: &str, found: u32, newest: u32) -> Result<()> {
    match found {
        0 => Err(error!(Damaged, "the {what} is damaged: it has version 0")),
        _ if found > newest => {
            Err(error!(Version, "the {what} has version {found}, but this release reads up to {newest}"))
        }
        _ => Ok(()),
    }
}
