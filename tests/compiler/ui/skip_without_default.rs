use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(skip)]
    file: std::fs::File,
}

fn main() {}
