//! Unpacking whole, in pieces and from a stream must agree, also into a used target.
#![no_main]

use dt_core::ErrorKind;
use dt_fuzz::{Value, byte, config, is_stable, piece};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut input = input;
    let (config, window, earlier) =
        (config(&mut input), 1 + usize::from(byte(&mut input)), piece(&mut input));
    let mut whole = Value::Nothing;
    let at_once = config.unpack_into(&mut whole, input).map(|used| (used as u64, is_stable(&whole, &config)));

    let mut target = Value::Nothing;
    let _ = config.unpack_into(&mut target, earlier);
    let mut unpacker = config.unpacker_into(&mut target);
    let fed = input.chunks(window).try_for_each(|window| unpacker.unpack(window).map(drop));
    let used = unpacker.position();
    let in_pieces = fed.and_then(|()| unpacker.finish()).map(|()| (used, config.pack(&target).unwrap()));

    match (at_once, in_pieces) {
        (Ok(a), Ok(b)) => {
            assert_eq!(a, b);
            let mut stream = input;
            config.max_memory(1 << 24).read::<Value>(&mut stream).unwrap();
            assert_eq!(stream, &input[used as usize..]);
        }
        // A used target needs less memory, and growing in steps may need more.
        (Err(error), _) | (_, Err(error)) if error.kind() == ErrorKind::Limit => {}
        (Err(a), Err(b)) => {
            assert!(a.kind() == ErrorKind::Truncated || a.to_string() == b.to_string(), "{a} / {b}")
        }
        (a, b) => panic!("{a:?} / {b:?}"),
    }
});
