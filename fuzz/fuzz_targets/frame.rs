//! Frames, definitions and catalogues: as they come, and behind valid checksums.
#![no_main]

use dt_core::{Catalogue, Definition};
use dt_fuzz::{Value, byte, config, is_stable, piece};
use std::sync::LazyLock;

static OURS: LazyLock<Definition> = LazyLock::new(Definition::of::<Value>);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut input = input;
    let (config, slack, changes) = (config(&mut input), byte(&mut input), piece(&mut input));
    let _ = config.read_frame::<Value>(input);
    if let Ok(catalogue) = config.unpack::<Catalogue>(input) {
        let _ = (Catalogue::new().with::<u8>().compare(&catalogue), catalogue.compare(&catalogue));
    }

    let mut definition = dt_core::pack(&*OURS).unwrap();
    let len = definition.len();
    changes.chunks_exact(3).for_each(|change| {
        definition[usize::from(u16::from_be_bytes([change[0], change[1]])) % len] = change[2]
    });
    for theirs in
        [&definition[..], input].into_iter().filter_map(|bytes| config.unpack::<Definition>(bytes).ok())
    {
        assert_eq!(OURS.compare(&theirs).is_ok(), theirs.compare(&OURS).is_ok());
        let _ = (theirs.compare(&theirs), theirs.fingerprint());
    }

    let size = input.len() as u64 ^ u64::from(slack >> 6);
    let header = dt_core::pack(&(*b"\x89dtf\r\n\x1a\n", 1_u32, slack & 1, len as u32, size)).unwrap();
    let frame = [&header, &definition, input]
        .map(|part| [part, &crc32fast::hash(part).to_be_bytes()].concat())
        .concat();
    if let Ok(value) = config.read_frame::<Value>(&frame[..]) {
        assert_eq!(is_stable(&value, &config).len() as u64, size);
    }
});
