use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    n: u32,
    #[datatype(len = count)]
    data: Vec<f32>,
}

fn main() {}
