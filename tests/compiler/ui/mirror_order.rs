use dt_core::Datatype;

#[repr(C)]
struct Real(u8, u32);

#[derive(Datatype)]
#[datatype(remote = Real)]
#[repr(C, packed)]
struct Mirror(u8, u32);

fn main() {}
