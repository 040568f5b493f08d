use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(c_string)]
    data: [f32; 16],
}

fn main() {}
