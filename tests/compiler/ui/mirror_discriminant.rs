use dt_core::Datatype;

enum Real {
    Low,
    High = 5,
}

#[derive(Datatype)]
#[datatype(remote = Real)]
enum Mirror {
    Low,
    High,
}

fn main() {}
