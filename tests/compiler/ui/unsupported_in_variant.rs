use dt_core::Datatype;

#[derive(Datatype)]
enum Sample {
    Closed,
    Open(std::fs::File),
}

fn main() {}
