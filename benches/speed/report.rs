//! Prints the ratios beside their targets, and draws the chart.

use crate::containers;
use crate::race::{Group, Outcome, Score};
use std::fmt::Write;

/// Marks MPI's times with the tile's datatype made once. They are shown, and count for no target.
pub const KEPT_DATATYPE: &str = ", datatype kept";

const COLUMNS: [(&str, &[Group]); 6] = [
    ("memcpy", &[Group::Memcpy]),
    ("hand loop", &[Group::Hand]),
    ("MPI external32", &[Group::External32]),
    ("MPI native", &[Group::MpiNative]),
    ("Rust big-endian", &[Group::RustBig]),
    ("Rust, any format", &[Group::RustBig, Group::RustOther]),
];

/// dt's throughput over each column's that we aim for; 0 for none.
fn targets(workload: &str) -> [f64; 6] {
    match workload {
        "doubles" => [0.9, 0.0, 1.8, 0.9, 2.0, 0.9],
        "particles" => [0.8, 0.0, 20.0, 1.4, 1.5, 1.2],
        "mixed" => [0.55, 0.0, 35.0, 20.0, 1.6, 1.6],
        "tile, 16" => [0.0, 0.0, 12.0, 9.0, 1.3, 0.0],
        "tile, 50,000" => [0.85, 0.0, 1.8, 0.9, 2.0, 0.85],
        "one" => [0.0, 0.0, 15.0, 4.0, 0.9, 0.0],
        "gather" => [0.0, 0.0, 4.0, 1.0, 0.0, 0.0],
        "transpose" => [0.0, 0.0, 5.0, 2.0, 0.0, 0.0],
        _ if workload.starts_with("ragged") => [0.0, 0.0, 0.0, 0.0, 1.0, 0.0],
        _ if workload.starts_with("face") => [0.0, 0.0, 1.8, 0.9, 0.0, 0.0],
        _ => [0.0; 6],
    }
}

impl Outcome {
    /// The least time in these groups, for packing and for unpacking.
    fn fastest(&self, groups: &[Group]) -> Option<[f64; 2]> {
        let counts = |score: &&Score| groups.contains(&score.group) && !score.name.ends_with(KEPT_DATATYPE);
        let times = self.scores.iter().filter(counts).filter_map(|score| score.seconds.clone().ok());
        times.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1])])
    }

    /// The throughput of `ours` over the best of `theirs`, as "pack / unpack", with the verdict.
    fn cell(&self, ours: Group, theirs: &[Group], target: f64) -> String {
        let (Some(ours), Some(theirs)) = (self.fastest(&[ours]), self.fastest(theirs)) else {
            return String::new();
        };
        let ratios = [0, 1].map(|direction| theirs[direction] / ours[direction]);
        let [pack, unpack] = ratios.map(|ratio| format!("{ratio:.*}", if ratio < 10.0 { 2 } else { 0 }));
        match ratios.iter().all(|&ratio| ratio >= target) {
            _ if target == 0.0 => format!("{pack} / {unpack}"),
            true => format!("{pack} / {unpack} ({target} met)"),
            false => format!("{pack} / {unpack} (**{target} missed**)"),
        }
    }

    fn speed(&self, [pack, unpack]: [f64; 2]) -> String {
        match self.bytes as f64 {
            ..1000.0 => format!("{:.1} / {:.1} ns", pack * 1e9, unpack * 1e9),
            bytes => format!("{:.1} / {:.1} GB/s", bytes / pack / 1e9, bytes / unpack / 1e9),
        }
    }
}

fn table(title: &str, header: &[&str], rows: impl Iterator<Item = Vec<String>>) {
    let rows: Vec<_> = rows.map(|row| row.join(" | ")).collect();
    if !rows.is_empty() {
        println!(
            "\n### {title}\n\n| {} |\n|{}\n| {} |",
            header.join(" | "),
            "---|".repeat(header.len()),
            rows.join(" |\n| ")
        );
    }
}

pub fn print(results: &[Outcome]) {
    let (sweep, main): (Vec<_>, Vec<_>) =
        results.iter().partition(|outcome| outcome.name.starts_with("sweep"));
    let contestants = main.iter().flat_map(|outcome| {
        outcome.scores.iter().map(|score| {
            let speed = score
                .seconds
                .clone()
                .map_or_else(|why| format!("fails: {why}"), |seconds| outcome.speed(seconds));
            vec![outcome.name.clone(), score.name.clone(), speed]
        })
    });
    table("Every contestant", &["workload", "contestant", "pack / unpack"], contestants);

    let (containers, main): (Vec<_>, Vec<_>) =
        main.into_iter().partition(|outcome| outcome.name.starts_with(containers::PREFIX));
    let dt = |outcome: &Outcome| {
        outcome.fastest(&[Group::Dt]).map(|seconds| outcome.speed(seconds)).unwrap_or_default()
    };
    let ratios = main.iter().map(|outcome| {
        let cells = COLUMNS
            .iter()
            .zip(targets(&outcome.name))
            .map(|((_, groups), target)| outcome.cell(Group::Dt, groups, target));
        [outcome.name.clone(), dt(outcome)].into_iter().chain(cells).collect()
    });
    let header = [&["workload", "dt"], &COLUMNS.map(|(name, _)| name)[..]].concat();
    table("dt over the fastest of each group, pack / unpack", &header, ratios);

    let ways = main.iter().filter(|outcome| outcome.fastest(&[Group::DtNew]).is_some()).map(|outcome| {
        let windows = |group, target| {
            outcome.cell(group, &[Group::Dt], if targets(&outcome.name) == [0.0; 6] { 0.0 } else { target })
        };
        let allocating = outcome.cell(Group::DtNew, &[Group::RustBig], 0.0);
        vec![
            outcome.name.clone(),
            windows(Group::Windows64K, 0.95),
            windows(Group::Windows1500, 0.6),
            allocating,
        ]
    });
    let header = [
        "workload",
        "64 KiB windows over one call",
        "1,500-byte windows over one call",
        "allocating, over Rust big-endian",
    ];
    table("In pieces, and allocating", &header, ways);

    let rows = containers.iter().map(|outcome| {
        let cells = [Group::RustBig, Group::RustSorted, Group::DtOnVec]
            .map(|group| outcome.cell(Group::Dt, &[group], 0.0));
        let pieces = outcome.cell(Group::Windows1500, &[Group::Dt], 0.0);
        [outcome.name[containers::PREFIX.len()..].into(), dt(outcome)]
            .into_iter()
            .chain(cells)
            .chain([pieces])
            .collect()
    });
    let header = [
        "container",
        "dt",
        "Rust big-endian",
        "borsh",
        "dt on a `Vec<f64>`",
        "1,500-byte windows over one call",
    ];
    table("Containers", &header, rows);

    let shapes = sweep.chunk_by(|a, b| a.name.split(',').next() == b.name.split(',').next()).map(|sizes| {
        let name = sizes[0].name["sweep ".len()..].split(',').next().unwrap_or_default().to_string();
        [name]
            .into_iter()
            .chain(sizes.iter().map(|outcome| outcome.cell(Group::Dt, &[Group::Hand], 0.9)))
            .collect()
    });
    table(
        "Struct shapes: dt over the hand loop",
        &["shape: packed size of extent", "12 kB", "300 kB"],
        shapes,
    );
}

/// Bars of packing throughput, for the workloads that have targets and are not a single small value.
pub fn chart(results: &[Outcome]) -> String {
    let series: [(&str, &[Group], &str); 4] = [
        ("dt, external32", &[Group::Dt], "#1f6fb5"),
        ("memcpy", &[Group::Memcpy], "#9a9a9a"),
        ("fastest Rust big-endian", &[Group::RustBig], "#e08a1e"),
        ("fastest MPI external32", &[Group::External32], "#3d9a5c"),
    ];
    let shown: Vec<_> =
        results.iter().filter(|outcome| targets(&outcome.name) != [0.0; 6] && outcome.bytes > 1000).collect();
    let speed = |outcome: &Outcome, groups| {
        outcome.fastest(groups).map(|seconds| outcome.bytes as f64 / seconds[0] / 1e9)
    };
    let top = shown
        .iter()
        .flat_map(|outcome| series.iter().filter_map(|series| speed(outcome, series.1)))
        .fold(1.0, f64::max);
    let (mut body, mut y) = (String::new(), 56);
    for (index, (name, _, color)) in series.iter().enumerate() {
        let x = [110, 230, 320, 500][index];
        let _ = write!(
            body,
            r#"<rect x="{x}" y="30" width="11" height="11" fill="{color}"/><text x="{}" y="40">{name}</text>"#,
            x + 15
        );
    }
    for outcome in shown {
        let _ =
            write!(body, "\n<text x=\"102\" y=\"{}\" text-anchor=\"end\">{}</text>", y + 10, outcome.name);
        for (speed, color) in
            series.iter().filter_map(|(_, groups, color)| Some((speed(outcome, groups)?, color)))
        {
            let width = (520.0 * speed / top).ceil();
            let _ = write!(body, r#"<rect x="110" y="{y}" width="{width}" height="11" fill="{color}"/>"#);
            let _ =
                write!(body, r#"<text x="{}" y="{}" font-size="10">{speed:.1}</text>"#, 114.0 + width, y + 9);
            y += 12;
        }
        y += 10;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"680\" height=\"{y}\" font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect width=\"680\" height=\"{y}\" fill=\"white\"/><text x=\"110\" y=\"18\" font-weight=\"bold\">Packing, GB/s of packed bytes</text>\n{body}\n</svg>\n"
    )
}
