use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    name: &'static str,
}

fn main() {
    let _ = dt_core::unpack_into(&mut Sample { name: "" }, &[]);
}
