//! A C struct must take only messages that its safe twin takes, alike whole and in pieces, and leak nothing.
#![no_main]

#[path = "../../tests/common/c_shapes.rs"]
mod c_shapes;

use c_shapes::{MALLOC, Shapes, safe};
use dt_core::{Allocated, ErrorKind};
use dt_fuzz::{byte, config};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut input = input;
    let (config, window) = (config(&mut input), 1 + usize::from(byte(&mut input)));
    let mut shapes = Allocated::<Shapes>::new(MALLOC);
    let mut unpacker = config.unpacker_into(&mut shapes);
    let fed = input.chunks(window).try_for_each(|window| unpacker.unpack(window).map(drop));
    let used = unpacker.position() as usize;
    match (
        fed.and_then(|()| unpacker.finish()),
        config.unpack_into(&mut Allocated::<Shapes>::new(MALLOC), input),
    ) {
        (Ok(()), Ok(at_once)) => {
            assert_eq!(used, at_once);
            assert_eq!(config.pack(&shapes).unwrap(), input[..used]);
            config.max_memory(1 << 24).unpack::<safe::Shapes>(&input[..used]).unwrap();
        }
        (Err(_), Err(_)) => {}
        (Err(error), _) | (_, Err(error)) => assert_eq!(error.kind(), ErrorKind::Limit),
    }
});
