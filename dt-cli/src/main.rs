//! The `dt` command.
#![forbid(unsafe_code)]

/// An error of this kind, from a format string.
macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        dt_core::Error::new(dt_core::ErrorKind::$kind, format_args!($($format)+))
    };
}

// Each module uses only those above it.
mod args;
mod terminal;

mod input;
mod matrix;
mod number;
mod spool;
mod stream;

mod json;
mod pass;

mod columns;

mod npy;
mod summary;

mod check;
mod diff;
mod export;
mod get;
mod show;

use args::{Args, Command};
use clap::Parser;
use input::Inputs;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use terminal::{Output, Verdict, complain};

/// A level of `--max-depth` may have 16 nested types, and an unoptimised build takes about 4 KiB for each.
const STACK_PER_LEVEL: usize = 16 * (8 << 10);

fn run(args: &Args) -> Verdict {
    // JSON has long lines, which a bar on the same terminal would cut.
    let has_bar = !(matches!(args.command, Command::Get { .. }) && io::stdout().is_terminal());
    let inputs = Inputs::new(&args.limits, has_bar);
    let mut out = Output::new(inputs.bar());
    let outcome = match &args.command {
        Command::Show { file, path } => show::run(&inputs, file, path, &mut out),
        Command::Get { file, path } => get::run(&inputs, file, path, &mut out),
        Command::Export { file, path, output } => export::run(&inputs, file, path, output, &mut out),
        Command::Check { files } => check::run(&inputs, files, &mut out),
        Command::Diff(options) => diff::run(&inputs, options, &mut out),
    };
    if let Err(error) = outcome.and(out.flush().map_err(Into::into))
        && error.io_error().is_none_or(|io| io.kind() != io::ErrorKind::BrokenPipe)
    {
        out.error(&error);
    }
    out.verdict()
}

fn main() -> ExitCode {
    let args = Args::parse();
    let stack = (args.limits.max_depth as usize).saturating_mul(STACK_PER_LEVEL).saturating_add(32 << 20);
    let verdict = match std::thread::Builder::new().stack_size(stack).spawn(move || run(&args)) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => {
            complain(&error!(OutOfMemory, "there is no stack for such a --max-depth: {error}"));
            Verdict::Trouble
        }
    };
    ExitCode::from(verdict as u8)
}
