//! Says where a rank is stuck.

use crate::sys::Filter;
use mpi::Rank;
use std::fmt;
use std::io::Write;
use std::panic::Location;
use std::sync::OnceLock;
use std::time::Duration;

/// What a call waits for.
#[derive(Clone, Copy, Debug)]
pub enum Awaited {
    /// The other ranks, before they have a `Comm` to count their calls on.
    Everyone,
    /// A message, or that one is taken.
    Peer(Filter),
    /// A rank's part in the collective with this number.
    Collective(u64, Option<Rank>),
    /// A rank's part in a step of a plan.
    Step(Rank),
}

/// Who reports a stall, and after how long.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Watch {
    pub(crate) rank: Rank,
    pub(crate) limit: Duration,
    /// Where the program has started MPI.
    pub(crate) place: &'static Location<'static>,
}

/// Nothing is reported unless this is set.
pub(crate) static WATCH: OnceLock<Watch> = OnceLock::new();

/// The limit that the text of `DT_STALL_SECONDS` gives.
pub(crate) fn limit(text: &str) -> Result<Duration, String> {
    let seconds = if text.trim().is_empty() { Ok(60.0) } else { text.trim().parse() };
    match seconds {
        Ok(0.0) => Ok(Duration::MAX),
        Ok(seconds) if seconds > 0.0 => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        _ => Err(format!(
            "DT_STALL_SECONDS is {text:?}; give a number of seconds, such as 90 or 0.5, or 0 for never"
        )),
    }
}

pub(crate) fn report(
    rank: impl fmt::Display,
    limit: Duration,
    call: &str,
    awaited: Awaited,
    place: &Location<'_>,
) {
    print(format!("rank {rank} has waited {} s in {call}, {awaited}, at {place}", limit.as_secs_f64()));
}

/// Prints in one write, so that the lines of several ranks do not mix.
pub(crate) fn print(line: String) {
    let _ = std::io::stderr().write_all((line + "\n").as_bytes());
}

impl fmt::Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell =
            |noun, number: Option<i32>| number.map_or(format!("any {noun}"), |it| format!("{noun} {it}"));
        match *self {
            Self::Everyone => f.write_str("for the other ranks"),
            Self::Peer(Filter { source, tag }) => {
                write!(f, "for {} with {}", spell("rank", source), spell("tag", tag))
            }
            Self::Collective(number, None) => write!(f, "collective {number} of its Comm"),
            Self::Collective(number, Some(rank)) => {
                write!(f, "collective {number} of its Comm, for rank {rank}")
            }
            Self::Step(rank) => write!(f, "for rank {rank}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Duration, limit};

    #[test]
    fn the_limit_is_any_number_of_seconds() {
        let seconds = Duration::from_secs_f64;
        let limits =
            ["", " 5\r", "+5.0", "0.25", "1e2", "0", "0.0", "inf", "1e99"].map(|text| limit(text).unwrap());
        assert_eq!(limits[..5], [60.0, 5.0, 5.0, 0.25, 100.0].map(seconds));
        assert_eq!(limits[5..], [Duration::MAX; 4]);
        for text in ["-1", "5s", "0,5", "never", "NaN"] {
            assert!(limit(text).unwrap_err().contains(text));
        }
    }
}
