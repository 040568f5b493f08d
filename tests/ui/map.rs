use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    table: std::collections::HashMap<u32, f64>,
}

fn main() {}
