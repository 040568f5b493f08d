//! `dt check`.

use crate::input::Inputs;
use crate::terminal::{Output, Verdict};
use dt_core::Result;
use std::path::PathBuf;

pub fn run(inputs: &Inputs, paths: &[PathBuf], out: &mut Output) -> Result<()> {
    for path in paths {
        let faults = inputs.faults(path).unwrap_or_else(|error| vec![error]);
        if faults.is_empty() {
            out.line(&format!("{}: whole", path.display()))?;
        }
        for fault in faults {
            let fault = fault.with_file(path);
            if Verdict::of(&fault) == Verdict::Bad {
                out.judge(Verdict::Bad);
                out.line(&fault.to_string())?;
            } else {
                out.error(&fault);
            }
        }
    }
    Ok(())
}
