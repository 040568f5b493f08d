use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    data: *mut f32,
}

fn main() {}
