//! Draws the chart.

use crate::race::{Group, Outcome};
use std::fmt::Write;

/// Bars of packing throughput, for the main workloads that MPI has run too.
pub fn draw(results: &[Outcome]) -> String {
    let series: [(&str, &[Group], &str); 4] = [
        ("dt, external32", &[Group::Dt], "#1f6fb5"),
        ("memcpy", &[Group::Memcpy], "#9a9a9a"),
        ("fastest Rust big-endian", &[Group::RustBig], "#e08a1e"),
        ("fastest MPI external32", &[Group::External32], "#3d9a5c"),
    ];
    let is_shown = |outcome: &&Outcome| {
        outcome.is_main() && outcome.bytes > 1000 && outcome.fastest(&[Group::MpiNative]).is_some()
    };
    let shown: Vec<_> = results.iter().filter(is_shown).collect();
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
