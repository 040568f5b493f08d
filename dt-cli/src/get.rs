//! `dt get`.

use crate::input::Inputs;
use crate::json::Json;
use crate::terminal::Output;
use dt_core::Result;
use std::io::Write;
use std::path::Path;

pub fn run(inputs: &Inputs, path: &Path, part: &str, out: &mut Output) -> Result<()> {
    for frame in inputs.frames(path)? {
        let file = inputs.open(&frame, out)?;
        let part = file.root()?.at(part)?;
        inputs.expect(std::slice::from_ref(&part));
        Json { order: file.byte_order(), out }.part(&part)?;
        writeln!(out)?;
    }
    Ok(())
}
