use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(wire = i32)]
    mass: f64,
}

fn main() {}
