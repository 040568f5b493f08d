use dt_core::Datatype;

#[derive(Datatype)]
struct Head {
    #[datatype(skip)]
    n: u8,
}

#[derive(Datatype)]
struct Sample {
    head: Head,
    #[datatype(len = head.n)]
    data: Vec<u8>,
}

fn main() {}
