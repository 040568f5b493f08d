use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    files: Vec<std::fs::File>,
}

fn main() {}
