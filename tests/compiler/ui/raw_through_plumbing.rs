use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Row {
    n: u32,
    #[datatype(len = n)]
    data: *const u8,
}

fn hold(_: &dt_core::transport::Outgoing<dt_core::Items<&[Row]>>) {}

fn main() {}
