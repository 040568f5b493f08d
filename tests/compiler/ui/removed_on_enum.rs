use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(removed(Gone))]
enum Sample {
    Here,
}

fn main() {}
