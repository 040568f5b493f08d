use dt_core::Datatype;

#[derive(Datatype)]
struct Sample {
    #[datatype(default)]
    cells: [f64; 40],
}

fn main() {}
