use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(one)]
    mass: Box<f64>,
}

fn main() {}
