//! The whole comparison, in one run: `cargo bench`, or `cargo bench -- particles` for some rows.
//!
//! docs/performance.md explains the method.

mod containers;
mod data;
mod hand;
mod layouts;
mod mpi;
mod race;
mod report;
mod scaling;
mod sweep;
mod values;

use race::Session;

fn main() {
    let filters: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let rounds = std::env::var("DT_BENCH_ROUNDS")
        .map_or(15, |text| text.parse().expect("DT_BENCH_ROUNDS is a number"));
    let mut session = Session { filters, rounds, libraries: mpi::libraries(), results: Vec::new() };
    values::run(&mut session);
    containers::run(&mut session);
    layouts::run(&mut session);
    sweep::run(&mut session);
    report::print(&session.results);
    if session.wants("scaling") {
        scaling::run();
    }
    let chart = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("speed.svg");
    std::fs::write(&chart, report::chart(&session.results)).expect("the target folder is writable");
    println!("\nThe chart is in {}.", chart.display());
}
