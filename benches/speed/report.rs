//! Prints the ratios.

use crate::race::{Group, Outcome, Score};
use crate::{containers, ddtbench, files, layouts, small, structured, verbs};

/// Marks MPI's times with the tile's datatype made once. They are shown, and count for no ratio.
pub const KEPT_DATATYPE: &str = ", datatype kept";

/// Its heading, a group of dt's, and the groups whose fastest that is compared with.
type Column = (&'static str, Group, &'static [Group]);

const MAIN: &[Column] = &[
    ("memcpy", Group::Dt, &[Group::Memcpy]),
    ("hand loop", Group::Dt, &[Group::Hand]),
    ("MPI external32", Group::Dt, &[Group::External32]),
    ("MPI native", Group::Dt, &[Group::MpiNative]),
    ("Rust big-endian", Group::Dt, &[Group::RustBig]),
    ("Rust, any format", Group::Dt, &[Group::RustBig, Group::RustOther]),
];
const WAYS: &[Column] = &[
    ("64 KiB windows over one call", Group::Windows64K, &[Group::Dt]),
    ("1,500-byte windows over one call", Group::Windows1500, &[Group::Dt]),
    ("allocating, over Rust big-endian", Group::DtNew, &[Group::RustBig]),
];
const HAND: &[Column] = &[("hand loop", Group::Dt, &[Group::Hand])];

/// The tables of the workloads whose names have a prefix.
const TABLES: [(&str, &[Column]); 8] = [
    (
        structured::PREFIX,
        &[
            ("wincode", Group::DtNewValue, &[Group::RustBig]),
            ("the same, unpacking in place", Group::Dt, &[Group::RustBig]),
            WAYS[1],
        ],
    ),
    (
        containers::PREFIX,
        &[
            ("Rust big-endian", Group::Dt, &[Group::RustBig]),
            ("borsh", Group::Dt, &[Group::RustSorted]),
            ("dt on a `Vec<f64>`", Group::Dt, &[Group::DtOnVec]),
            WAYS[1],
        ],
    ),
    (
        ddtbench::PREFIX,
        &[
            ("hand loop, external32", Group::Dt, &[Group::Hand]),
            ("hand loop, native", Group::DtNative, &[Group::HandNative]),
            ("MPI external32", Group::Dt, &[Group::External32]),
            ("MPI native", Group::DtNative, &[Group::MpiNative]),
        ],
    ),
    (layouts::BUILD_PREFIX, &[("MPI's create and commit", Group::Dt, &[Group::MpiNative])]),
    (small::PREFIX, HAND),
    (verbs::PREFIX, HAND),
    (
        files::PREFIX,
        &[
            ("over `std::fs`", Group::Dt, &[Group::Hand]),
            ("with a new field, over the same type", Group::Changed, &[Group::Dt]),
        ],
    ),
    ("sweep ", HAND),
];

impl Outcome {
    pub fn is_main(&self) -> bool {
        TABLES.iter().all(|(prefix, _)| !self.name.starts_with(prefix))
    }

    /// The least time in these groups, for packing and for unpacking.
    pub fn fastest(&self, groups: &[Group]) -> Option<[f64; 2]> {
        let counts = |score: &&Score| groups.contains(&score.group) && !score.name.ends_with(KEPT_DATATYPE);
        let times = self.scores.iter().filter(counts).filter_map(|score| score.seconds.clone().ok());
        times.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1])])
    }

    /// The throughput of `ours` over the best of `theirs`, as "pack / unpack".
    fn cell(&self, &(_, ours, theirs): &Column) -> String {
        let (Some(ours), Some(theirs)) = (self.fastest(&[ours]), self.fastest(theirs)) else {
            return String::new();
        };
        let ratios = [0, 1].map(|direction| theirs[direction] / ours[direction]);
        ratios.map(|ratio| format!("{ratio:.*}", if ratio < 10.0 { 2 } else { 0 })).join(" / ")
    }

    fn speed(&self, [pack, unpack]: [f64; 2]) -> String {
        match self.bytes as f64 {
            _ if self.name.starts_with(layouts::BUILD_PREFIX) => {
                format!("{:.1} / {:.1} µs", pack * 1e6, unpack * 1e6)
            }
            ..1000.0 => format!("{:.1} / {:.1} ns", pack * 1e9, unpack * 1e9),
            bytes => format!("{:.1} / {:.1} GB/s", bytes / pack / 1e9, bytes / unpack / 1e9),
        }
    }
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) {
    let rows: Vec<_> = rows.map(|row| row.join(" | ")).collect();
    if !rows.is_empty() {
        println!(
            "\n| {} |\n|{}\n| {} |",
            header.join(" | "),
            "---|".repeat(header.len()),
            rows.join(" |\n| ")
        );
    }
}

fn ratios<'a>(prefix: &str, columns: &[Column], outcomes: impl Iterator<Item = &'a Outcome>) {
    let header: Vec<_> = [prefix.trim_end_matches([':', ' ']), "dt"]
        .into_iter()
        .chain(columns.iter().map(|column| column.0))
        .collect();
    let row = |outcome: &Outcome| {
        let dt = outcome.fastest(&[Group::Dt]).map(|seconds| outcome.speed(seconds)).unwrap_or_default();
        [outcome.name[prefix.len()..].into(), dt]
            .into_iter()
            .chain(columns.iter().map(|column| outcome.cell(column)))
            .collect()
    };
    table(&header, outcomes.map(row));
}

pub fn print(results: &[Outcome]) {
    let contestants = results.iter().flat_map(|outcome| {
        outcome.scores.iter().map(|score| {
            let speed = score
                .seconds
                .clone()
                .map_or_else(|why| format!("fails: {why}"), |seconds| outcome.speed(seconds));
            vec![outcome.name.clone(), score.name.clone(), speed]
        })
    });
    table(&["workload", "contestant", "pack / unpack"], contestants);

    println!("\ndt over the fastest of each group, pack / unpack:");
    let main = || results.iter().filter(|outcome| outcome.is_main());
    ratios("", MAIN, main());
    ratios("", WAYS, main().filter(|outcome| outcome.fastest(&[Group::DtNew]).is_some()));
    for (prefix, columns) in TABLES {
        ratios(prefix, columns, results.iter().filter(|outcome| outcome.name.starts_with(prefix)));
    }
}
