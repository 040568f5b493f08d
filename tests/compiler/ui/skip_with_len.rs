use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(skip, len = 4)]
    data: Vec<f32>,
}

fn main() {}
