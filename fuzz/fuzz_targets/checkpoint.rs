//! A true checkpoint restores at any byte. A forged one, with a valid checksum, does no harm.
#![no_main]

use dt_core::{Checkpoint, ErrorKind};
use dt_fuzz::{Value, byte, config, is_stable, piece};

fn forged(checkpoint: &Checkpoint, changes: &[u8]) -> Checkpoint {
    let (version, mut body): (u32, Vec<u8>) = dt_core::unpack(&dt_core::pack(checkpoint).unwrap()).unwrap();
    let len = body.len() - 8;
    changes.chunks_exact(2).for_each(|change| body[usize::from(change[0]) % len] = change[1]);
    let sum = body[..len]
        .iter()
        .fold(0xcbf29ce484222325_u64, |sum, &byte| (sum ^ u64::from(byte)).wrapping_mul(0x100000001b3));
    body[len..].copy_from_slice(&sum.to_be_bytes());
    dt_core::unpack(&dt_core::pack(&(version, body)).unwrap()).unwrap()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut input = input;
    let (config, cut, changes) = (config(&mut input), byte(&mut input), piece(&mut input));
    if let Ok(checkpoint) = dt_core::unpack::<Checkpoint>(input) {
        let _ = config.unpacker::<Value>().restore(&checkpoint);
    }
    let (mut first, mut second) =
        (config.unpacker::<Value>(), config.max_memory(1 << 24).unpacker::<Value>());
    let (head, tail) = input.split_at(input.len().min(cut.into()));
    let Ok(checkpoint) = first.unpack(head).and_then(|_| first.checkpoint()) else { return };
    let _ = second.restore(&forged(&checkpoint, changes)).and_then(|()| second.unpack(tail));
    second.restore(&checkpoint).unwrap();
    let value = match [first, second]
        .map(|mut unpacker| unpacker.unpack(tail).and_then(|_| unpacker.finish()))
    {
        [Ok(a), Ok(b)] => (is_stable(&a, &config) == config.pack(&b).unwrap()).then_some(a).unwrap(),
        [Err(a), b] => {
            return assert!(a.kind() == ErrorKind::Limit || b.is_err_and(|b| a.to_string() == b.to_string()));
        }
        [_, Err(error)] => panic!("{error}"),
    };

    let (bytes, mut packer, mut rest) = (config.pack(&value).unwrap(), config.packer(&value), Vec::new());
    if packer.restore(&forged(&packer.checkpoint(), changes)).is_ok() {
        let start = packer.position() as usize;
        packer.write_to(&mut rest).unwrap();
        // A forged one may ask for the first encoding, which has other bytes.
        let is_current = dt_core::pack(&packer.checkpoint()).unwrap()[46..54] == [0; 8];
        assert!(!is_current || rest == bytes[start..]);
    }
});
