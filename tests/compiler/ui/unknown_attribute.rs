use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(length = 3)]
    data: Vec<f32>,
}

fn main() {}
