//! `dt get`.

use crate::input::Inputs;
use crate::json::Json;
use crate::terminal::Output;
use dt_core::Result;
use std::io::Write;
use std::path::Path;

pub fn run(inputs: &Inputs, path: &Path, part: &str, out: &mut Output) -> Result<()> {
    let file = inputs.open(path, out)?;
    let part = file.root()?.at(part)?;
    inputs.expect(std::slice::from_ref(&part));
    Json { order: file.byte_order(), out }.part(&part)?;
    Ok(writeln!(out)?)
}
