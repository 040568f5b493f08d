//! `dt check`.

use crate::input::Inputs;
use crate::terminal::{Output, Verdict};
use dt_core::{Error, Result};
use std::path::{Path, PathBuf};

fn report(name: &Path, faults: Result<Vec<Error>>, out: &mut Output) -> Result<()> {
    let faults = faults.unwrap_or_else(|error| vec![error]);
    if faults.is_empty() {
        out.line(&format!("{}: whole", name.display()))?;
    }
    for fault in faults {
        let fault = fault.with_file(name);
        if Verdict::of(&fault) == Verdict::Bad {
            out.judge(Verdict::Bad);
            out.line(&fault.to_string())?;
        } else {
            out.error(&fault);
        }
    }
    Ok(())
}

pub fn run(inputs: &Inputs, paths: &[PathBuf], out: &mut Output) -> Result<()> {
    for path in paths {
        match inputs.frames(path) {
            Ok(frames) => {
                frames.iter().try_for_each(|frame| report(&frame.name(), inputs.faults(frame), out))?
            }
            Err(error) => out.error(&error),
        }
    }
    Ok(())
}
