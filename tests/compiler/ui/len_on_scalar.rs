use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    n: u32,
    #[datatype(len = n)]
    mass: f64,
}

fn main() {}
