use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(len = n * n)]
    data: [f32; 16],
    n: u32,
}

fn main() {}
