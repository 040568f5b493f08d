use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Row {
    n: u32,
    #[datatype(len = n)]
    data: *const u8,
}

impl dt_core::Source for &mut Row {}

fn main() {}
