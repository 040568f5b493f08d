use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Sample {
    #[datatype(nullable)]
    data: *mut f32,
}

fn main() {}
