use dt_core::Datatype;

#[derive(Datatype)]
struct Cells {
    #[datatype(whole)]
    ids: Vec<u32>,
}

fn main() {}
