use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Sample {
    #[datatype(c_string, one)]
    name: *mut u8,
}

fn main() {}
