use dt_core::Datatype;

#[derive(Datatype)]
enum Sample {
    Small,
    Large = 1 << 40,
}

fn main() {}
