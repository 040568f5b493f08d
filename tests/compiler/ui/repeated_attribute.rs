use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(len = 3)]
    #[datatype(len = 4)]
    data: Vec<f32>,
}

fn main() {}
