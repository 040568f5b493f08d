use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Sample {
    name: String,
    #[datatype(len = name.len())]
    data: *mut f32,
}

fn main() {}
