use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Planes(#[datatype(len = super)] *mut f32);

#[derive(Datatype)]
struct Sample {
    n: i32,
    #[datatype(len = n)]
    planes: Planes,
}

fn main() {}
