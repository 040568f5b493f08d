use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Row {
    n: u32,
    #[datatype(len = n)]
    data: *const u8,
}

fn send(rows: &[Row]) {
    let _ = dt_core::__private::transport::survey(&dt_core::items(rows), &dt_core::Config::new(), 0);
}

fn main() {}
