//! Talks over pipes with another build of this program, which `DT_PEER` names.
//!
//! tools/cross-all runs it on each emulated machine, with the native build as its peer. With no
//! `DT_PEER`, a native build talks to itself.

mod common;

use common::naive::Naive;
use common::types::{Color, Everything, Mixed, Particle};
use dt_core::{
    Architecture, ByteOrder, ByteSafety, Catalogue, Checkpoint, Config, Datatype, Result, Translation,
};
use std::io::{Read, Write};
use std::mem::offset_of;
use std::process::{Command, Stdio};

/// What the compiler really did with a type: its size, and each field's offset and size.
#[derive(Datatype, Debug, PartialEq)]
struct Actual {
    size: usize,
    fields: Vec<(usize, usize)>,
    fingerprint: u64,
}

fn check<T: Datatype>(ours: &Actual, theirs: &Actual, peer: Architecture, widest: usize) {
    let widths = |actual: &Actual| actual.fields.iter().map(|field| field.1).collect::<Vec<_>>();
    let expected = if (widest > 1 && peer.byte_order() != ByteOrder::NATIVE)
        || (T::TYPE_MAP.name() == "Sizes" && widths(ours) != widths(theirs))
    {
        Translation::Convert
    } else if (ours.size, &ours.fields) != (theirs.size, &theirs.fields) {
        Translation::Repack
    } else {
        Translation::Identical
    };
    for answer in
        [ByteSafety::of::<T>(&[peer]), ByteSafety::given_fingerprint::<T>(&peer, theirs.fingerprint)]
    {
        assert_eq!(
            answer.translation(),
            expected,
            "{}: {answer}; {ours:?} against {theirs:?}",
            T::TYPE_MAP.name()
        );
    }
    assert_eq!(ours.fingerprint == theirs.fingerprint, expected == Translation::Identical);
}

macro_rules! samples {
    ($(#[$repr:meta] $name:ident($widest:literal) { $($field:ident: $type:ty),* })*) => {
        $(#[derive(Datatype)] #[$repr] struct $name { $($field: $type),* })*

        fn actuals() -> Vec<Actual> {
            vec![$(Actual {
                size: size_of::<$name>(),
                fields: vec![$((offset_of!($name, $field), size_of::<$type>())),*],
                fingerprint: $name::TYPE_MAP.memory_fingerprint(),
            }),*]
        }

        fn check_all(theirs: &[Actual], peer: Architecture) {
            let (ours, mut index) = (actuals(), 0..);
            $(index.next().map(|index| check::<$name>(&ours[index], &theirs[index], peer, $widest));)*
        }
    };
}

samples! {
    #[repr(C)] Bytes(1) { a: [u8; 4], b: bool }
    #[repr(C)] Padded(8) { a: u8, b: f64 }
    #[repr(C)] Tail(8) { a: u64, b: u8 }
    #[repr(C)] Small(4) { a: u16, b: f32, c: Color, d: char }
    #[repr(C)] Wide(16) { a: u64, b: u128 }
    #[repr(C)] Sizes(8) { a: u8, b: usize }
    #[repr(C)] Nested(8) { a: [Mixed; 2], b: Particle }
    #[repr(C, packed(2))] Tight(8) { a: u8, b: i64 }
    #[repr(C, align(16))] Aligned(8) { a: f64, b: u8 }
}

fn value(seed: u64) -> Vec<Everything> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..3).map(|_| Everything::random(&mut rng)).collect()
}

/// One side of the conversation. The side that is `first` speaks first each time.
fn converse(first: bool, mut input: impl Read, mut output: impl Write) -> Result<()> {
    let mut exchange = |message: Vec<u8>| -> Result<Vec<u8>> {
        let mut speak = || dt_core::write_frame(&message, &mut output).and_then(|()| Ok(output.flush()?));
        if first {
            speak().and_then(|()| dt_core::read_frame(&mut input))
        } else {
            dt_core::read_frame(&mut input).and_then(|reply| speak().map(|()| reply))
        }
    };
    let catalogue = Catalogue::new().with::<Everything>().with::<Checkpoint>();
    let hello = exchange(dt_core::pack(&(Architecture::HOST, catalogue.clone(), actuals()))?)?;
    let (peer, their_catalogue, their_actuals): (Architecture, Catalogue, Vec<Actual>) =
        dt_core::unpack(&hello)?;
    catalogue.compare(&their_catalogue)?;
    check_all(&their_actuals, peer);

    for order in common::ORDERS {
        let (config, ours) = (Config::new().byte_order(order), value(first.into()));
        let (bytes, expected) = (exchange(config.pack(&ours)?)?, exchange(ours.encode(order))?);
        let theirs: Vec<Everything> = config.unpack(&bytes)?;
        assert!(bytes == expected && theirs.encode(order) == expected);

        // Each side starts packing and unpacking its own value, and finishes the other's.
        let (mut packer, mut unpacker, mut half) =
            (config.packer(&ours), config.unpacker::<Vec<Everything>>(), [0; 1001]);
        packer.pack(&mut half)?;
        unpacker.unpack(&half)?;
        let saved = exchange(dt_core::pack(&[packer.checkpoint(), unpacker.checkpoint()?])?)?;
        let [packing, unpacking]: [Checkpoint; 2] = dt_core::unpack(&saved)?;
        let mut packer = config.packer(&theirs);
        packer.restore(&packing)?;
        unpacker.restore(&unpacking)?;
        unpacker.read_from(&mut packer)?;
        assert!(packer.is_done() && unpacker.finish()?.encode(order) == expected);
    }
    eprintln!(
        "a {}-bit {:?}-endian host has talked with a {}-bit {:?}-endian one",
        usize::BITS,
        ByteOrder::NATIVE,
        8 * peer.pointer_width(),
        peer.byte_order()
    );
    Ok(())
}

fn main() -> Result<()> {
    if std::env::args().any(|argument| argument == "--list") {
        return Ok(());
    } else if std::env::args().any(|argument| argument == "--as-peer") {
        return converse(false, std::io::stdin(), std::io::stdout());
    }
    let peer = match std::env::var_os("DT_PEER") {
        Some(peer) => peer.into(),
        None if cfg!(target_arch = "x86_64") => std::env::current_exe()?,
        None => {
            println!("skipped: DT_PEER is not set");
            return Ok(());
        }
    };
    let mut peer =
        Command::new(peer).arg("--as-peer").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let outcome = converse(true, peer.stdout.take().unwrap(), peer.stdin.take().unwrap());
    assert!(peer.wait()?.success(), "{outcome:?}");
    outcome
}
