#[derive(dt_core::Datatype)]
struct Sample(&'static mut [f32]);

fn receive(allocator: dt_core::Allocator) {
    let _ = dt_core::unpack_allocated::<Sample>(&[], allocator);
}

fn main() {}
