use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Node {
    next: *mut Node,
}

fn main() {}
