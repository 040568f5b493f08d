use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Sample {
    #[datatype(len = 0)]
    data: *mut f32,
}

fn main() {
    let _ = dt_core::pack(&vec![Sample { data: std::ptr::null_mut() }]);
}
