use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(skip = std::mem::zeroed())]
    name: String,
}

fn main() {}
