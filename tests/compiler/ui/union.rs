use dt_core::Datatype;

#[derive(Datatype)]
union Sample {
    a: u32,
    b: f32,
}

fn main() {
    let _ = dt_core::pack(&Sample { a: 1 });
}
