use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    n: i32,
    #[datatype(len = n)]
    data: *mut f32,
}

fn main() {}
