use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    id: u32,
    file: std::fs::File,
}

fn main() {}
