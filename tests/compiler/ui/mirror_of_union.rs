use dt_core::Datatype;

union Real {
    text: &'static str,
    words: [usize; 2],
}

#[derive(Datatype)]
#[datatype(remote = Real)]
#[repr(packed)]
struct Mirror {
    text: &'static str,
}

fn main() {}
