use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(skip, default)]
    cache: u8,
}

fn main() {}
