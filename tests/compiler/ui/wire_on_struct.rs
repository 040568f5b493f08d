use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(wire = i32)]
    name: (u8, u8),
}

fn main() {}
