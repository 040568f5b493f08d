use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    n: f32,
    #[datatype(len = n)]
    data: Vec<f32>,
}

fn main() {}
