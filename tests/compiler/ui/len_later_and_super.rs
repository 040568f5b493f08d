use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(len = super * n)]
    data: Vec<f32>,
    n: u32,
}

fn main() {}
