use dt_core::Datatype;

#[derive(Datatype)]
#[datatype(raw)]
struct Row {
    n: u32,
    #[datatype(len = n)]
    data: *const u8,
}

fn receive(layout: &dt_core::Layout, rows: &mut [Row]) {
    let _ = layout.view_mut(rows, 1);
}

fn main() {}
