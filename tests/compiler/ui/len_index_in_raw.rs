use dt_core::Datatype;

#[derive(Datatype)]
struct Dims([u32; 2]);

impl std::ops::Deref for Dims {
    type Target = [u32; 2];

    fn deref(&self) -> &[u32; 2] {
        &self.0
    }
}

impl std::ops::DerefMut for Dims {
    fn deref_mut(&mut self) -> &mut [u32; 2] {
        &mut self.0
    }
}

#[derive(Datatype)]
#[datatype(raw)]
struct Sample {
    dims: Dims,
    #[datatype(len = dims[1])]
    data: *mut u8,
}

fn main() {}
