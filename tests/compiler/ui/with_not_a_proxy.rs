use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(with = u32)]
    time: std::time::Instant,
}

fn main() {}
