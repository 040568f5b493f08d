use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    mass: f32,
    #[datatype(alias = "mass")]
    weight: f32,
}

fn main() {}
