struct Sample;

fn main() {
    let _ = dt_core::pack(&Sample);
}
