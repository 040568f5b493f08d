use dt_core::Datatype;

#[derive(Datatype)]
struct Sample<'a> {
    data: &'a mut [f32],
}

fn main() {
    let _ = dt_core::unpack::<Sample>(&[]);
}
