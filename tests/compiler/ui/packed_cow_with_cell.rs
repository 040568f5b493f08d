use dt_core::Datatype;
use std::borrow::Cow;
use std::cell::RefCell;

#[derive(Clone, Datatype)]
struct Cached {
    #[datatype(skip)]
    cache: RefCell<Vec<u8>>,
}

#[derive(Datatype)]
#[repr(C, packed)]
struct Packed(u8, Cow<'static, Cached>);

const _: &dt_core::TypeMap = <Packed as dt_core::__private::Walk>::MAP;

fn main() {}
