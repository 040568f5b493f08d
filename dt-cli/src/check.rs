//! `dt check`.

use crate::input::Inputs;
use crate::terminal::Output;
use dt_core::{ErrorKind, Result};
use std::path::PathBuf;

pub fn run(inputs: &Inputs, paths: &[PathBuf], out: &mut Output) -> Result<()> {
    for path in paths {
        let faults = match inputs.open(path) {
            Ok(file) => file.check()?,
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::Damaged | ErrorKind::Truncated | ErrorKind::TrailingBytes
                ) =>
            {
                out.finding(&error.to_string())?;
                continue;
            }
            Err(error) => return Err(error),
        };
        if faults.is_empty() {
            out.line(&format!("{}: whole", path.display()))?;
        }
        faults.iter().try_for_each(|fault| out.finding(&format!("{}: {fault}", path.display())))?;
    }
    Ok(())
}
