//! Times contestants in turn, on the same buffers, and keeps the best of many short rounds.

use crate::mpi::{BUILD, Library, Server};
use std::hint::black_box;
use std::time::{Duration, Instant};

const SLICE: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Dt,
    /// dt's calls that allocate their result.
    DtNew,
    /// It packs into a slice and unpacks a new value, as the serializers do.
    DtNewValue,
    Windows64K,
    Windows1500,
    Memcpy,
    Hand,
    /// The same two in the machine's own byte order.
    DtNative,
    HandNative,
    External32,
    MpiNative,
    RustBig,
    RustOther,
    /// dt on the `Vec<f64>` that has the same numbers.
    DtOnVec,
    /// `dt-file`, with the type that was saved, and with one that has changed.
    Changed,
    /// A crate that sorts a hash table's keys, as dt does.
    RustSorted,
}

impl Group {
    fn is_external32(self) -> bool {
        !matches!(
            self,
            Self::RustBig | Self::RustOther | Self::RustSorted | Self::DtNative | Self::HandNative
        )
    }
}

/// A contestant's seconds for one pack and for one unpack, or why it has none.
pub struct Score {
    pub name: String,
    pub group: Group,
    pub seconds: Result<[f64; 2], String>,
}

pub struct Outcome {
    pub name: String,
    pub bytes: usize,
    pub scores: Vec<Score>,
}

pub struct Session {
    pub filters: Vec<String>,
    pub rounds: usize,
    pub libraries: Vec<Library>,
    pub results: Vec<Outcome>,
}

impl Session {
    /// A filter is part of a name. With `^` before it, it is its start, and with `$` after it, a whole name.
    pub fn wants(&self, name: &str) -> bool {
        self.filters.is_empty()
            || self.filters.iter().any(|filter| match (filter.strip_prefix('^'), filter.strip_suffix('$')) {
                (Some(start), _) => name.starts_with(start),
                (_, Some(whole)) => name == whole,
                _ => name.contains(filter),
            })
    }
}

/// What every contestant works on.
pub struct Track<T> {
    pub value: T,
    pub target: T,
    /// Room for any contestant's bytes, from `start` on.
    buffer: Vec<u8>,
    start: usize,
}

/// Times so many packs (0) or unpacks (1).
type Lap<'a, T> = Box<dyn FnMut(&mut Track<T>, usize, u32) -> Result<Duration, String> + 'a>;

pub struct Race<'a, T> {
    name: String,
    track: Track<T>,
    /// A target that differs from the value wherever unpacking writes.
    blank: T,
    /// The external32 bytes, from a hand-written loop.
    expected: Vec<u8>,
    /// The same in the machine's order, if any contestant packs that.
    pub native: Vec<u8>,
    entries: Vec<(String, Group, Lap<'a, T>)>,
}

#[inline(never)]
fn repeat(times: u32, mut call: impl FnMut()) -> Duration {
    let start = Instant::now();
    (0..times).for_each(|_| call());
    start.elapsed()
}

impl<'a, T: Clone + PartialEq> Race<'a, T> {
    /// The packed bytes start `skew` bytes after a cache line does.
    pub fn new(name: &str, value: T, blank: T, expected: Vec<u8>, skew: usize) -> Self {
        let buffer = vec![1; 2 * expected.len() + 4096];
        let start = buffer.as_ptr().align_offset(64) + skew;
        let track = Track { value, target: blank.clone(), buffer, start };
        Self { name: name.into(), track, blank, expected, native: Vec::new(), entries: Vec::new() }
    }

    pub fn value(&self) -> &T {
        &self.track.value
    }

    /// Adds a contestant, once it has unpacked its own bytes rightly. Those of dt and of the hand
    /// loop must also be external32.
    pub fn enter(
        &mut self,
        (name, group): (&str, Group),
        mut pack: impl FnMut(&T, &mut [u8]) -> usize + 'a,
        mut unpack: impl FnMut(&mut T, &[u8]) + 'a,
    ) {
        let Track { value, target, buffer, start } = &mut self.track;
        target.clone_from(&self.blank);
        buffer.fill(1);
        let len = pack(value, &mut buffer[*start..]);
        unpack(target, &buffer[*start..][..len]);
        assert!(target == value, "{name} does not restore {}", self.name);
        let is_right = match (group, &buffer[*start..][..len]) {
            (Group::DtNative | Group::HandNative, bytes) => bytes == self.native,
            (_, bytes) => !group.is_external32() || bytes == self.expected,
        };
        assert!(is_right, "{name} packs {} wrongly", self.name);
        self.enter_unchecked((name, group), pack, unpack);
    }

    pub fn enter_unchecked(
        &mut self,
        (name, group): (&str, Group),
        mut pack: impl FnMut(&T, &mut [u8]) -> usize + 'a,
        mut unpack: impl FnMut(&mut T, &[u8]) + 'a,
    ) {
        let lap = move |track: &mut Track<T>, direction, times| {
            let (value, target, out) = (&track.value, &mut track.target, &mut track.buffer[track.start..]);
            let len = pack(value, out);
            unpack(target, &out[..len]);
            Ok(match direction {
                0 => repeat(times, || _ = black_box(pack(black_box(value), black_box(out)))),
                _ => repeat(times, || unpack(black_box(target), black_box(&out[..len]))),
            })
        };
        self.entries.push((name.into(), group, Box::new(lap)));
    }

    /// Adds a contestant that has one step, once that has turned the blank into the value.
    pub fn enter_step(&mut self, (name, group): (&str, Group), mut step: impl FnMut(&T, &mut T) + 'a) {
        let Track { value, target, .. } = &mut self.track;
        target.clone_from(&self.blank);
        step(value, target);
        assert!(target == value, "{name} does not give {}", self.name);
        let lap = move |Track { value, target, .. }: &mut Track<T>, _, times| {
            Ok(repeat(times, || step(black_box(value), black_box(target))))
        };
        self.entries.push((name.into(), group, Box::new(lap)));
    }

    /// Adds each MPI library's making, committing and freeing of a datatype.
    pub fn enter_mpi_builds(&mut self, libraries: &[Library], recipe: &[i32]) {
        for library in libraries {
            let mut server = Server::start(library, "recipe", false, [&self.native; 2], recipe);
            let lap = move |_: &mut Track<T>, _, times| {
                server.as_mut().map_err(|why| why.clone())?.time(BUILD, times)
            };
            self.entries.push((library.name.clone(), Group::MpiNative, Box::new(lap)));
        }
    }

    /// Adds a copy of as many bytes as dt packs.
    pub fn enter_memcpy(&mut self) {
        let mut other = self.expected.clone();
        let lap = move |track: &mut Track<T>, direction, times| {
            let out = &mut track.buffer[track.start..][..other.len()];
            let (from, to) = if direction == 0 { (&*other, out) } else { (&*out, &mut *other) };
            to.copy_from_slice(from);
            Ok(repeat(times, || black_box(&mut *to).copy_from_slice(black_box(from))))
        };
        self.entries.push(("memcpy".into(), Group::Memcpy, Box::new(lap)));
    }

    /// Adds each MPI library on the datatypes that `workloads` name in mpi_pack.c.
    pub fn enter_mpi(
        &mut self,
        libraries: &[Library],
        workloads: &[(String, &str)],
        native: &[u8],
        recipe: &[i32],
    ) {
        for library in libraries {
            for (workload, label) in workloads {
                for (group, external) in [(Group::External32, true), (Group::MpiNative, false)] {
                    let mut server = Server::start(
                        library,
                        workload,
                        external,
                        [&self.expected[self.expected.len() - native.len()..], native],
                        recipe,
                    );
                    let lap = move |_: &mut Track<T>, direction, times| {
                        server.as_mut().map_err(|why| why.clone())?.time(direction, times)
                    };
                    let name =
                        format!("{} {}{label}", library.name, if external { "external32" } else { "native" });
                    self.entries.push((name, group, Box::new(lap)));
                }
            }
        }
    }

    pub fn run(mut self, session: &mut Session) {
        eprintln!("timing {}", self.name);
        let mut best = vec![Ok([f64::MAX; 2]); self.entries.len()];
        let rounds = if self.expected.len() > 8 << 20 { 3 } else { session.rounds };
        for round in 0..rounds + 2 {
            for ((.., lap), best) in self.entries.iter_mut().zip(&mut best) {
                *best = best.clone().and_then(|mut seconds| {
                    for (direction, seconds) in seconds.iter_mut().enumerate() {
                        // The first two rounds only find how many calls fill a slice.
                        let times = (SLICE.as_secs_f64() / *seconds).clamp(1.0, 1e7) as u32;
                        let each = lap(&mut self.track, direction, times)?.as_secs_f64() / f64::from(times);
                        *seconds = if round <= 2 { each.max(1e-10) } else { seconds.min(each) };
                    }
                    Ok(seconds)
                });
            }
        }
        let scores = self.entries.into_iter().zip(best).map(|((name, group, _), seconds)| Score {
            name,
            group,
            seconds,
        });
        session.results.push(Outcome {
            name: self.name,
            bytes: self.expected.len(),
            scores: scores.collect(),
        });
    }
}
