//! Any fragments leave the target valid, and the right ones always complete it.
#![no_main]

use dt_fuzz::{Value, byte, config, is_stable, piece};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut input = input;
    let (config, mut script, mut value) = (config(&mut input), piece(&mut input), Value::Nothing);
    if config.unpack_into(&mut value, input).is_err() {
        return;
    }
    let (bytes, shape, mut target) =
        (config.pack(&value).unwrap(), config.shape(&value).unwrap(), Value::Nothing);
    let mut assembler = config.max_memory(1 << 24).assembler(&mut target).with_shape(&shape).unwrap();
    let mut honest = true;
    while !script.is_empty() {
        let (start, len) = (usize::from(byte(&mut script)) % bytes.len(), byte(&mut script));
        if len < 200 {
            let outcome =
                assembler.put(start as u64, &bytes[start..bytes.len().min(start + usize::from(len))]);
            assert!(outcome.is_ok() || !honest, "{outcome:?}");
        } else {
            honest = false;
            let _ = assembler.put(start as u64, piece(&mut script));
        }
    }
    match assembler.put(0, &bytes).and_then(|()| assembler.finish()) {
        Ok(()) => assert!(is_stable(&target, &config) == bytes || !honest),
        Err(error) => assert!(!honest, "{error}"),
    }
});
