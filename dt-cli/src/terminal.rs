//! What the user sees. Text from a file must not steer the terminal.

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

#[derive(Clone, Copy)]
pub enum Verdict {
    Good,
    /// Files differ, or one is damaged.
    Bad,
}

/// The standard output, and the verdict so far, which stands even if nobody reads on.
pub struct Output {
    stream: BufWriter<Stdout>,
    bar: ProgressBar,
    pub verdict: Verdict,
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

    /// The same, for a line that tells of a difference or of damage.
    pub fn finding(&mut self, text: &str) -> io::Result<()> {
        self.verdict = Verdict::Bad;
        self.line(text)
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
