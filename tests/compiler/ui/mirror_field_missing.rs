use dt_core::Datatype;

struct Real {
    x: f64,
    y: f64,
}

#[derive(Datatype)]
#[datatype(remote = Real)]
struct Mirror {
    x: f64,
}

fn main() {}

// This error repeats.
