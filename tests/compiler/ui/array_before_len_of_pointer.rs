use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Row {
    n: u32,
    #[datatype(len = n)]
    data: *mut f32,
}

#[derive(Datatype)]
struct Sample {
    #[datatype(len = row.n)]
    few: [f32; 16],
    row: Row,
}

fn main() {}
