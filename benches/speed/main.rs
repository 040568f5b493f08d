//! The whole comparison, in one run: `cargo bench`, or `cargo bench -- particles` for some rows.
//!
//! docs/performance.md explains the method.

mod chart;
mod containers;
mod data;
mod ddtbench;
mod files;
mod hand;
mod layouts;
mod mpi;
mod race;
mod recipe;
mod report;
mod scaling;
mod small;
mod structured;
mod sweep;
mod values;
mod verbs;

use race::Session;

fn main() {
    let filters: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let rounds = std::env::var("DT_BENCH_ROUNDS")
        .map_or(15, |text| text.parse().expect("DT_BENCH_ROUNDS is a number"));
    let kernels = std::env::var("DT_KERNELS").map(|name| name.to_lowercase());
    assert!(matches!(kernels.as_deref(), Ok("avx2" | "portable") | Err(_)), "DT_KERNELS is avx2 or portable");
    println!("Kernels: {}.", kernels.as_deref().unwrap_or("the best that this processor has"));
    let mut session = Session { filters, rounds, libraries: mpi::libraries(), results: Vec::new() };
    values::run(&mut session);
    structured::run(&mut session);
    containers::run(&mut session);
    layouts::run(&mut session);
    ddtbench::run(&mut session);
    small::run(&mut session);
    verbs::run(&mut session);
    files::run(&mut session);
    sweep::run(&mut session);
    report::print(&session.results);
    if session.wants("scaling") {
        scaling::run();
    }
    let chart = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("speed.svg");
    std::fs::write(&chart, chart::draw(&session.results)).expect("the target folder is writable");
    println!("\nThe chart is in {}.", chart.display());
}
