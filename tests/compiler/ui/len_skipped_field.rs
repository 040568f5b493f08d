use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(skip)]
    n: u32,
    #[datatype(len = n)]
    data: Vec<f32>,
}

fn main() {}
