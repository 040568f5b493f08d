//! Fingerprints, definitions, catalogues, and whether raw bytes are safe.

use crate::common::types::{Basics, Color, Event, Mixed, Particle, Tile, Tree};
use crate::common::{failure, hex, kind};
use dt_core::{
    Architecture, ByteOrder, ByteSafety, Catalogue, Datatype, Definition, ErrorKind, Layout, Translation,
};

fn signature<T: Datatype>() -> dt_core::type_map::Signature {
    T::TYPE_MAP.signature().unwrap()
}

fn fnv(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf29ce484222325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100000001b3))
}

#[test]
fn signatures_follow_the_written_algorithm() -> dt_core::Result<()> {
    let naive = |codes: &[u64]| {
        codes.iter().fold(0, |hash, &code| {
            ((u128::from(hash) * 0x1f3d5b79a2c4e687 + u128::from(code)) % ((1 << 61) - 1)) as u64
        })
    };
    let particle = [14, 14, 14, 14, 14, 14, 13, 8, 1];
    assert_eq!(
        (signature::<Particle>().fingerprint(), signature::<Particle>().scalars()),
        (naive(&particle), 9)
    );
    assert_eq!(signature::<[Particle; 37]>().fingerprint(), naive(&particle.repeat(37)));
    assert_eq!(signature::<(usize, Color, bool, char)>().fingerprint(), naive(&[4, 7, 16, 17]));

    assert_eq!(signature::<[f32; 2]>(), signature::<(f32, (), (f32,))>());
    assert_ne!(signature::<(f64, [u8; 63], i64)>(), signature::<(i64, [u8; 63], f64)>());
    assert_eq!(
        Layout::vector(37, 1, -5, &Layout::of::<Particle>()?)?.signature(),
        signature::<[Particle; 37]>()
    );
    assert_eq!(Tile::TYPE_MAP.signature(), None);
    Ok(())
}

#[test]
fn definitions_follow_the_written_algorithm() {
    #[derive(Datatype)]
    struct Row {
        n: u8,
        #[datatype(len = n)]
        v: Vec<u8>,
    }
    let nodes = hex("0000000000000003
        03 0000000000000000 0000000000000002
            0000000000000001 6e 0000000000000000 00000001
            0000000000000001 76 0000000000000001 6e 00000002
        01 0000000000000001 0000000000000000
        05 0000000000000000 0000000000000001 0000000000000000 0000000000000000 00000001");
    let definition = Definition::of::<Row>();
    assert_eq!(
        dt_core::pack(&definition).unwrap(),
        [hex("00000001 0000000000000003 526f77 00"), nodes.clone()].concat()
    );
    assert_eq!(definition.fingerprint(), fnv(&nodes));
}

#[test]
fn memory_fingerprints_follow_the_written_algorithm() {
    #[derive(Datatype)]
    #[repr(C)]
    struct Pair(u8, u16);
    let order = if ByteOrder::NATIVE == ByteOrder::Big { 1 } else { 2 };
    let numbers = [Definition::of::<Pair>().fingerprint(), 4, 0, 1, 0, 2, 2, order];
    assert_eq!(Pair::TYPE_MAP.memory_fingerprint(), fnv(&numbers.map(u64::to_be_bytes).concat()));
}

#[test]
fn fingerprints_have_golden_values_on_every_host() {
    assert_eq!(signature::<Particle>().fingerprint(), 0xc691c5474f09f5b);
    let definitions = [Definition::of::<Particle>(), Definition::of::<Tile>(), Definition::of::<Basics>()];
    assert_eq!(
        definitions.map(|definition| definition.fingerprint()),
        [0x997b183e67584209, 0xd539cf19df71362f, 0x942c89241b9d38cc]
    );
    assert_eq!(<[u8; 4]>::TYPE_MAP.memory_fingerprint(), 0xfe9b7e5fb2463243);
}

#[test]
fn a_definition_has_only_what_reaches_the_wire() {
    #[derive(Datatype)]
    struct Wrapper<T>(Vec<T>);
    #[derive(Datatype)]
    struct Other<'a>(#[datatype(max_len = 3)] &'a [Box<u64>], #[datatype(skip)] (u8,));
    let ours = Definition::of::<(Wrapper<u64>, Wrapper<u64>)>();
    assert_eq!(ours.fingerprint(), Definition::of::<(Wrapper<usize>, Other<'_>)>().fingerprint());
    assert!(ours.compare(&Definition::of::<(Wrapper<usize>, Other<'_>)>()).is_ok());
}

#[test]
fn a_mismatch_names_the_field() {
    /// What comparing our first type with the peer's second says.
    macro_rules! mismatch {
        ($name:ident: $ours:item $theirs:item) => {{
            let [ours, theirs] = [{ #[derive(Datatype)] $ours Definition::of::<$name>() }, { #[derive(Datatype)] $theirs Definition::of::<$name>() }];
            assert_ne!(ours.fingerprint(), theirs.fingerprint());
            failure(ours.compare(&dt_core::unpack(&dt_core::pack(&theirs).unwrap()).unwrap()))
        }};
    }
    assert_eq!(
        mismatch!(Particle: struct Particle { pos: [f64; 3] } struct Particle { pos: [f32; 3] }),
        "Particle.pos: the peer has [f32; 3], we have [f64; 3]"
    );
    assert_eq!(
        mismatch!(S: struct S { a: u8, b: u8 } struct S { b: u8, a: u8 }),
        "S: the peer has field `b`, we have field `a`"
    );
    assert_eq!(
        mismatch!(S: struct S { a: u8, b: u8 } struct S { a: u8 }),
        "S: the peer has no more fields, we have field `b`"
    );
    assert_eq!(
        mismatch!(S: struct S { next: Vec<(S, Option<u8>)> } struct S { next: Vec<(S, String)> }),
        "S.next.1: the peer has String, we have Option<u8>"
    );
    assert_eq!(
        mismatch!(S: struct S(#[datatype(len = 2)] Vec<u8>); struct S(Vec<u8>);),
        "S.0: the peer has no len, we have len = 2"
    );
    assert_eq!(mismatch!(S: struct S { a: u8, b: u8 } struct S { b: u8 }), "S: only we have field `a`");
    assert_eq!(mismatch!(E: enum E { A, B } enum E { A, B = 5 }), "E::B: the peer has tag 5, we have tag 1");
    assert_eq!(
        mismatch!(E: enum E { A { x: u8 } } enum E { A { x: i8 } }),
        "E::A.x: the peer has i8, we have u8"
    );
}

#[test]
fn catalogues_match_in_any_order() {
    let ours = Catalogue::new().with::<Particle>().with::<Event>().with::<Tree>();
    let sent =
        dt_core::pack(&Catalogue::new().with::<Tree>().with::<Particle>().with::<Event>().with::<Tree>())
            .unwrap();
    assert!(ours.compare(&dt_core::unpack(&sent).unwrap()).is_ok());
    assert_eq!(failure(ours.compare(&ours.clone().with::<Color>())), "Color: only the peer has this type");
    assert_eq!(failure(ours.compare(&Catalogue::new())), "Event: only we have this type");
    assert_eq!(kind(ours.compare(&ours.clone().with_name::<u8>("Event"))), ErrorKind::Mismatch);
}

const KNOWN: [(&str, Architecture); 5] = [
    ("x86_64", Architecture::X86_64),
    ("aarch64", Architecture::AARCH64),
    ("x86", Architecture::I686),
    ("s390x", Architecture::S390X),
    ("powerpc", Architecture::POWERPC),
];

#[test]
fn the_named_architectures_are_the_real_ones() {
    for (name, architecture) in KNOWN {
        assert!(
            name != std::env::consts::ARCH || architecture == Architecture::HOST,
            "{:?}",
            Architecture::HOST
        );
    }
    assert_eq!(dt_core::pack(&Architecture::I686).unwrap(), [0, 4, 2, 4, 4, 16, 4, 4]);
    let (big, little) = (Architecture::S390X, Architecture::X86_64);
    assert_eq!(Architecture::cheapest_order(&[little, big, Architecture::I686]), ByteOrder::Little);
    assert_eq!(Architecture::cheapest_order(&[little, big]), ByteOrder::Big);
}

#[test]
fn answers_that_are_the_same_from_every_host() {
    let (all, host) = (KNOWN.map(|(_, architecture)| architecture), [Architecture::HOST]);
    assert_eq!(ByteSafety::of::<[u8; 4]>(&all).to_string(), "the memory is identical");
    assert_eq!(ByteSafety::of::<Mixed>(&host).translation(), Translation::Identical);
    assert_eq!(ByteSafety::of::<[Color; 2]>(&host).translation(), Translation::Identical);
    assert_eq!(
        (ByteSafety::of::<Mixed>(&all).translation(), ByteSafety::of::<Mixed>(&all).path()),
        (Translation::Convert, "Mixed.b")
    );
    assert_eq!(ByteSafety::of::<Vec<u8>>(&all).to_string(), "needs repacking: Vec<u8> is behind a pointer");
    assert_eq!(ByteSafety::of::<Tree>(&all).translation(), Translation::Convert);

    #[derive(Datatype)]
    struct Loose(u8, u32);
    let ours = Loose::TYPE_MAP.memory_fingerprint();
    assert_eq!(
        ByteSafety::of::<Loose>(&host).to_string(),
        "needs repacking: Loose.0 is in a struct whose layout the compiler chooses"
    );
    assert_eq!(ByteSafety::given_fingerprint::<Loose>(&host[0], ours).translation(), Translation::Identical);
    assert_eq!(ByteSafety::given_fingerprint::<Loose>(&host[0], !ours).translation(), Translation::Repack);
    assert_eq!(
        ByteSafety::given_fingerprint::<Tile>(&host[0], Tile::TYPE_MAP.memory_fingerprint()).path(),
        "Tile.red"
    );
}

#[test]
#[cfg(target_arch = "x86_64")]
fn answers_from_x86_64() {
    #[derive(Datatype)]
    #[repr(C)]
    struct Padded {
        tag: u8,
        value: f64,
    }
    let i686 = [Architecture::I686];
    assert_eq!(
        ByteSafety::of::<Padded>(&i686).to_string(),
        "needs repacking: Padded.value is at offset 4 there and 8 here"
    );
    assert_eq!(
        ByteSafety::of::<Padded>(&[Architecture::S390X]).to_string(),
        "needs conversion: Padded.value is big-endian there"
    );
    assert_eq!(
        ByteSafety::of::<Particle>(&i686).to_string(),
        "needs repacking: Particle has 60 bytes there and 64 here"
    );
    assert_eq!(
        ByteSafety::of::<usize>(&i686).to_string(),
        "needs conversion: usize has 4 bytes there and 8 here"
    );
}

#[test]
#[cfg(target_arch = "x86_64")]
fn enums_and_skipped_fields_may_differ_on_another_machine() {
    #[derive(Datatype)]
    #[repr(usize)]
    enum Wide {
        A,
    }
    #[derive(Datatype)]
    #[repr(C)]
    struct Aligned<T>(u32, #[datatype(skip)] [T; 0]);
    #[derive(Datatype)]
    #[repr(C)]
    struct Even(u32, u32, #[datatype(skip)] [u64; 0]);
    let (host, i686) = ([Architecture::HOST], [Architecture::I686]);
    assert_eq!(
        ByteSafety::of::<Wide>(&i686).to_string(),
        "needs conversion: Wide has 4 bytes there and 8 here"
    );
    assert_eq!(
        ByteSafety::of::<Aligned<u64>>(&i686).to_string(),
        "needs repacking: Aligned<u64> has 4 bytes there and 8 here"
    );
    let identical =
        [ByteSafety::of::<Wide>(&host), ByteSafety::of::<Aligned<u64>>(&host), ByteSafety::of::<Even>(&i686)];
    assert_eq!(identical.map(|answer| answer.translation()), [Translation::Identical; 3]);
}

#[test]
#[cfg(target_arch = "x86")]
fn enums_and_skipped_fields_may_differ_from_i686() {
    #[derive(Datatype)]
    #[repr(usize)]
    enum Wide {
        A,
    }
    #[derive(Datatype)]
    #[repr(C)]
    struct Aligned(u32, #[datatype(skip)] [u64; 0]);
    assert_eq!(ByteSafety::of::<Wide>(&[Architecture::X86_64]).translation(), Translation::Convert);
    assert_eq!(ByteSafety::of::<Aligned>(&[Architecture::X86_64]).translation(), Translation::Repack);
}

#[test]
fn a_catalogue_of_many_types_is_built_in_any_order() {
    let build = |names: &mut dyn Iterator<Item = u32>| {
        names.fold(Catalogue::new(), |catalogue, name| catalogue.with_name::<u8>(format!("{name:06}")))
    };
    let (rising, falling) = (build(&mut (0..20_000)), build(&mut (0..20_000).rev()));
    rising.compare(&falling).unwrap();
    assert!(dt_core::pack(&rising).unwrap() == dt_core::pack(&falling).unwrap());
}
