use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(partial)]
    data: [f32; 16],
}

fn main() {}
