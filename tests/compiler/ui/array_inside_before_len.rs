use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    rows: u32,
    #[datatype(len = [rows, columns])]
    data: [[f32; 4]; 4],
    columns: u32,
}

fn main() {}
