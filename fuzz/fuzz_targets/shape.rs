//! Any shape is refused, or gives a target of exactly its size.
#![no_main]

use dt_core::Shape;
use dt_fuzz::{Value, byte, config, is_stable, piece};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut input = input;
    let (config, mut target) = (config(&mut input), Value::Nothing);
    let _ = config.unpack_into(&mut target, piece(&mut input));
    // The right version and type, or nothing would get further.
    let head: [u8; 12] =
        dt_core::pack(&dt_core::shape(&Value::Nothing).unwrap()).unwrap()[..12].try_into().unwrap();
    let size = u64::from(byte(&mut input)) << (byte(&mut input) % 64);
    let shape: Shape = dt_core::unpack(&dt_core::pack(&(head, size, piece(&mut input))).unwrap()).unwrap();
    let Ok(mut assembler) = config.assembler(&mut target).with_shape(&shape) else { return };
    assert!(assembler.missing().eq((size > 0).then_some(0..size)));
    if assembler.put(0, input).and_then(|()| assembler.finish()).is_ok() {
        assert_eq!(is_stable(&target, &config).len() as u64, size);
    }
});
