use dt_core::Datatype;

#[derive(Datatype)]
struct Tensor {
    rank: u8,
    #[datatype(len = rank)]
    dims: [u8; 3],
    #[datatype(len = dims.iter().product())]
    data: Vec<f32>,
}

fn main() {}
