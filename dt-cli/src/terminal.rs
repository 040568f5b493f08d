//! What the user sees. Text from a file must not steer the terminal.

use dt_core::{Error, ErrorKind};
use indicatif::ProgressBar;
use std::io::{self, BufWriter, Stdout, Write};

/// Whether a character moves the cursor, starts an escape, or reorders the line.
pub fn steers(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text, with such characters spelt out.
pub fn tame(text: &str) -> String {
    let mut tamed = String::new();
    for character in text.chars() {
        match steers(character) {
            true => tamed.extend(character.escape_default()),
            false => tamed.push(character),
        }
    }
    tamed
}

/// The exit code. The greatest that a run meets stands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Good = 0,
    /// Files differ, or one is damaged.
    Bad = 1,
    /// Something else kept the job from being done.
    Trouble = 2,
}

impl Verdict {
    pub fn of(error: &Error) -> Self {
        use ErrorKind::{Damaged, InvalidText, InvalidValue, Length, TrailingBytes, Truncated};
        match error.kind() {
            Damaged | Truncated | TrailingBytes | InvalidValue | InvalidText | Length => Self::Bad,
            _ => Self::Trouble,
        }
    }
}

/// Prints an error on the standard error.
pub fn complain(error: &Error) {
    // There is nowhere left to tell of a failure to say so.
    let _ = writeln!(io::stderr(), "dt: {}", tame(&error.to_string()));
}

/// The standard output, and the verdict so far, which stands even if nobody reads on.
pub struct Output {
    stream: BufWriter<Stdout>,
    bar: ProgressBar,
    verdict: Verdict,
}

impl Output {
    pub fn new(bar: &ProgressBar) -> Self {
        Self {
            stream: BufWriter::with_capacity(64 << 10, io::stdout()),
            bar: bar.clone(),
            verdict: Verdict::Good,
        }
    }

    /// Prints one tamed line, above the progress bar.
    pub fn line(&mut self, text: &str) -> io::Result<()> {
        self.bar.suspend(|| {
            writeln!(self.stream, "{}", tame(text.trim_end_matches(' ')))?;
            self.stream.flush()
        })
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn judge(&mut self, verdict: Verdict) {
        self.verdict = self.verdict.max(verdict);
    }

    /// Prints an error above the progress bar, and counts it in the verdict.
    pub fn error(&mut self, error: &Error) {
        self.judge(Verdict::of(error));
        self.bar.suspend(|| complain(error));
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
