use dt_core::Datatype;

struct Real {
    mass: Box<f64>,
}

#[derive(Datatype)]
#[datatype(remote = Real)]
struct Mirror {
    #[datatype(skip)]
    mass: f64,
}

fn main() {}

// This error repeats.
