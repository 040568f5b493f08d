use dt_core::Datatype;

#[derive(Datatype)]
struct Plane(#[datatype(len = super)] Vec<f32>);

#[derive(Datatype)]
struct Sample {
    #[datatype(len = n)]
    plane: Plane,
    n: u32,
}

fn main() {}
