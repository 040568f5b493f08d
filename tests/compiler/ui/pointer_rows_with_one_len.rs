use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Sample {
    n: i32,
    #[datatype(len = n)]
    rows: *mut *mut f32,
}

fn main() {}
