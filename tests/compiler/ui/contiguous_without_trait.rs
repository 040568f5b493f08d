use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(contiguous)]
struct Few([u8; 4]);

#[derive(Datatype)]
struct Cell {
    faces: Few,
}

fn main() {}

// This error repeats.
