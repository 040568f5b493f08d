//! Raw pointers, C's scalars, and other crates' types.
#![allow(unsafe_code)]
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "every pointer here is to a local buffer of its length, or is refused"
)]

use crate::common;
use crate::common::c_data::{Data, REGION, Region, SafeData, buffers};
use crate::common::naive::Naive;
use crate::common::{failure, hex, kind};
use dt_core::{ByteOrder, CChar, Datatype, Definition, ErrorKind, F128, Proxy, raw, raw_mut};
use std::ffi::{c_char, c_long};
use std::net::Ipv4Addr;
use std::ptr::null_mut;

fn expected() -> Vec<u8> {
    let floats = buffers().concat().into_iter().flat_map(f32::to_be_bytes);
    [3, -4, 2, 3].encode(ByteOrder::Big).into_iter().chain(floats).collect()
}

#[test]
fn both_forms_have_the_same_bytes_and_definition() {
    let mut planes = buffers();
    let data = Data::new(REGION, &mut planes);
    assert_eq!(dt_core::pack(unsafe { raw(&data) }).unwrap(), expected());
    assert_eq!(common::pack_in_pieces(dt_core::packer(unsafe { raw(&data) }), 3), expected());
    let safe: SafeData = dt_core::unpack(&expected()).unwrap();
    assert_eq!((&safe.planes.data3, dt_core::pack(&safe).unwrap()), (&planes[2], expected()));
    assert_eq!(Definition::of::<Data>().fingerprint(), Definition::of::<SafeData>().fingerprint());
}

#[test]
fn a_raw_target_works_with_every_verb() {
    let bytes = expected();
    let verbs: [&dyn Fn(&mut Data) -> dt_core::Result<()>; 4] = [
        &|data| dt_core::unpack_into(unsafe { raw_mut(data) }, &bytes).map(drop),
        &|data| dt_core::read_into(unsafe { raw_mut(data) }, &bytes[..]).map(drop),
        &|data| dt_core::copy(&dt_core::unpack::<SafeData>(&bytes)?, unsafe { raw_mut(data) }),
        &|data| {
            let mut assembler = dt_core::assembler(unsafe { raw_mut(data) });
            bytes.iter().enumerate().rev().try_for_each(|(at, &byte)| assembler.put(at as u64, &[byte]))?;
            assembler.finish()
        },
    ];
    for verb in verbs {
        let mut planes = [(); 5].map(|()| vec![0.0; 6]);
        let mut data = Data::new(Region { position: [0, 0], ..REGION }, &mut planes);
        verb(&mut data).unwrap();
        assert_eq!((data.region, planes), (REGION, buffers()));
    }
}

#[test]
fn the_sender_cannot_choose_the_length() {
    let mut planes = [(); 5].map(|()| vec![0.0; 2]);
    let mut data = Data::new(Region { position: [0, 0], length: [2, 1] }, &mut planes);
    let (bytes, message) =
        (expected(), "Data.region: region.length[1] is 3 on the wire but 1 in the receiver (at byte 0)");
    assert_eq!(failure(dt_core::unpack_into(unsafe { raw_mut(&mut data) }, &bytes)), message);
    let mut unpacker = dt_core::unpacker_into(unsafe { raw_mut(&mut data) });
    assert_eq!(failure(bytes.chunks(1).try_for_each(|byte| unpacker.unpack(byte).map(drop))), message);
    assert_eq!(failure(dt_core::assembler(unsafe { raw_mut(&mut data) }).put(0, &bytes[..20])), message);
    let shape = dt_core::shape(&dt_core::unpack::<SafeData>(&bytes).unwrap()).unwrap();
    assert_eq!(kind(dt_core::assembler(unsafe { raw_mut(&mut data) }).with_shape(&shape)), ErrorKind::Length);
    assert_eq!((data.region.length, planes), ([2, 1], [(); 5].map(|()| vec![0.0; 2])));
}

#[derive(Datatype)]
#[datatype(raw)]
struct Row {
    n: i64,
    #[datatype(len = n * n)]
    data: *const u32,
}

#[test]
fn bad_pointers_and_lengths_are_never_followed() {
    let words = [0_u32; 2];
    let pack = |n, data| unsafe { dt_core::pack(raw(&Row { n, data })) };
    assert_eq!(pack(0, std::ptr::null()).unwrap(), [0; 8]);
    assert_eq!(failure(pack(1, std::ptr::null())), "Row.data: len is 1 but the pointer is null (at byte 8)");
    assert_eq!(
        failure(pack(1, words.as_ptr().wrapping_byte_add(1))),
        "Row.data: the pointer is not aligned to 4 bytes (at byte 8)"
    );
    assert_eq!(
        failure(pack(-1, words.as_ptr())),
        "Row.data: len, or a factor of it, is negative (at byte 8)"
    );
    assert_eq!(failure(pack(1 << 32, words.as_ptr())), "Row.data: len overflows (at byte 8)");
    assert_eq!(kind(pack(1 << 31, words.as_ptr())), ErrorKind::Length);

    // A new element has null pointers, and lengths that keep them from being used.
    let bytes = hex("0000000000000001 0000000000000001 00000007");
    assert_eq!(
        kind(unsafe { dt_core::unpack_into(raw_mut(&mut Vec::<Row>::new()), &bytes) }),
        ErrorKind::Length
    );
}

#[test]
fn rows_of_pointers_and_elements_with_pointers() {
    #[derive(Datatype)]
    #[datatype(raw)]
    struct Matrix {
        size: [u8; 2],
        #[datatype(len = [size[0], size[1]], wire = u8)]
        cells: *mut *mut c_long,
        #[datatype(len = 2)]
        rows: *mut Row,
    }
    let (mut cells, mut word) = ([[1, 2, 3], [4, 5, 6]], 7);
    let mut pointers = cells.each_mut().map(|row| row.as_mut_ptr());
    let mut rows = [Row { n: 1, data: &raw mut word }, Row { n: 0, data: null_mut() }];
    let mut matrix = Matrix { size: [2, 3], cells: pointers.as_mut_ptr(), rows: rows.as_mut_ptr() };
    let bytes =
        |cells: &str, word: &str| hex(&format!("0203 {cells} 0000000000000001 {word} 0000000000000000"));
    assert_eq!(dt_core::pack(unsafe { raw(&matrix) }).unwrap(), bytes("010203040506", "00000007"));
    dt_core::unpack_into(unsafe { raw_mut(&mut matrix) }, &bytes("060504030201", "00000008")).unwrap();
    assert_eq!((cells, word), ([[6, 5, 4], [3, 2, 1]], 8));
    assert_eq!(dt_core::packed_size(unsafe { raw(dt_core::items(&rows)) }).unwrap(), 20);
}

#[test]
fn wire_widths_are_exact_or_an_error() {
    #[derive(Datatype, Clone, Debug, PartialEq)]
    struct Scalars {
        #[datatype(wire = i32)]
        long: i64,
        #[datatype(wire = u16)]
        wide: [char; 2],
        #[datatype(wire = CChar, len = 2)]
        name: Vec<c_char>,
        #[datatype(wire = i32)]
        logical: bool,
        #[datatype(wire = f32)]
        real: Option<f64>,
        #[datatype(wire = i16)]
        small: Box<[u8]>,
    }
    let name = vec![b'a' as c_char, 0xe9_u8 as c_char];
    let value =
        Scalars { long: -2, wide: ['a', '€'], name, logical: true, real: Some(1.5), small: [255].into() };
    let bytes =
        |small| hex(&format!("fffffffe 0061 20ac 61e9 00000001 01 3fc00000 0000000000000001 {small}"));
    assert_eq!(dt_core::pack(&value).unwrap(), bytes("00ff"));
    assert_eq!(dt_core::unpack::<Scalars>(&bytes("00ff")).unwrap(), value);
    let pack = |changed| failure(dt_core::pack(&changed));
    assert_eq!(
        pack(Scalars { long: 1 << 31, ..value.clone() }),
        "Scalars.long: 2147483648 does not fit in i32 (at byte 0)"
    );
    assert_eq!(
        pack(Scalars { wide: ['a', '🦀'], ..value.clone() }),
        "Scalars.wide[1]: 129408 does not fit in u16 (at byte 6)"
    );
    assert_eq!(
        pack(Scalars { real: Some(0.1), ..value }),
        "Scalars.real: 0.1 does not fit in f32 exactly (at byte 15)"
    );
    assert_eq!(
        failure(dt_core::unpack::<Scalars>(&bytes("ffff"))),
        "Scalars.small[0]: -1 does not fit in u8 (at byte 27)"
    );

    #[derive(Datatype)]
    struct Host(#[datatype(wire = CChar)] c_char, #[datatype(wire = i32)] c_long);
    assert!(Definition::of::<Host>().compare(&Definition::of::<(u8, i32)>()).is_ok());
}

#[test]
fn binary128_rounds_to_nearest_even() {
    for (value, high) in
        [(1.0, 0x3fff00_u128), (2.0, 0x400000), (3.0, 0x400080), (-0.0, 0x800000), (f64::INFINITY, 0x7fff00)]
    {
        assert_eq!(F128::from(value).to_bits(), high << 104);
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let edges = [1, 2, (1 << 52) - 1, 1 << 52, f64::MAX.to_bits() - 1];
    for bits in edges
        .into_iter()
        .chain((0..5000).map(|_| rng.u64(2..f64::MAX.to_bits()) >> (rng.u8(..2) * rng.u8(..40))))
    {
        let (low, high) = (f64::from_bits(bits), f64::from_bits(bits + 1));
        let (below, above) = (F128::from(low).to_bits(), F128::from(high).to_bits());
        // Within one binade, the bits are linear in the value. `above` at worst starts the next.
        let middle = below + (above - below) / 2;
        let rounded = [below, middle - 1, middle, middle + 1].map(|bits| F128::from_bits(bits).to_f64());
        assert_eq!(rounded, [low, low, if bits % 2 == 0 { low } else { high }, high]);
    }
    let least = F128::from(f64::from_bits(1)).to_bits();
    assert_eq!(
        [least - (1 << 112), least - (1 << 112) + 1, 1].map(|bits| F128::from_bits(bits).to_f64().to_bits()),
        [0, 1, 0]
    );
    let most = F128::from(f64::MAX).to_bits();
    assert_eq!(
        [most + (1 << 59) - 1, most + (1 << 59), 0x7ffe << 112].map(|bits| F128::from_bits(bits).to_f64()),
        [f64::MAX, f64::INFINITY, f64::INFINITY]
    );
    assert!(F128::from_bits(0x7fff << 112 | 1).to_f64().is_nan());
}

#[derive(Datatype)]
struct Octets([u8; 4]);

impl Proxy<Ipv4Addr> for Octets {
    type Error = &'static str;

    fn from_value(address: &Ipv4Addr) -> Result<Self, Self::Error> {
        if address.is_broadcast() { Err("a broadcast is no host") } else { Ok(Self(address.octets())) }
    }
    fn into_value(self) -> Result<Ipv4Addr, Self::Error> {
        assert_ne!(self.0[0], 66, "a proxy that panics");
        if self.0 == [255; 4] { Err("a broadcast is no host") } else { Ok(self.0.into()) }
    }
    fn blank_value() -> Ipv4Addr {
        Ipv4Addr::UNSPECIFIED
    }
}

#[derive(Datatype, Debug, PartialEq)]
struct Hosts {
    #[datatype(with = Octets)]
    own: Ipv4Addr,
    #[datatype(with = Octets, len = 1)]
    others: Vec<[Option<Ipv4Addr>; 2]>,
}

#[test]
fn a_proxy_carries_and_refuses_values() {
    let hosts = Hosts { own: Ipv4Addr::LOCALHOST, others: vec![[None, Some(Ipv4Addr::new(127, 0, 0, 2))]] };
    assert_eq!(common::pack_in_pieces(dt_core::packer(&hosts), 3), hex("7f000001 00 01 7f000002"));
    assert_eq!(dt_core::unpack::<Hosts>(&hex("7f000001 00 01 7f000002")).unwrap(), hosts);
    assert_eq!(
        failure(dt_core::unpack::<Hosts>(&hex("7f000001 00 01 ffffffff"))),
        "Hosts.others[0][1]: a broadcast is no host (at byte 6)"
    );
    assert_eq!(
        failure(dt_core::pack(&Hosts { own: Ipv4Addr::BROADCAST, ..hosts })),
        "Hosts.own: a broadcast is no host (at byte 0)"
    );
}

#[test]
fn a_panic_in_a_proxy_loses_neither_a_length_nor_safety() {
    #[derive(Datatype)]
    struct Head(u8, #[datatype(with = Octets)] Ipv4Addr);
    #[derive(Datatype)]
    #[datatype(raw)]
    struct Packet(Head, #[datatype(len = self.0.0)] *mut u8);
    let mut packet = Packet(Head(0, Ipv4Addr::LOCALHOST), null_mut());
    let mut unpacker = dt_core::unpacker_into(unsafe { raw_mut(&mut packet) });
    assert!(
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| unpacker.unpack(&[9, 66, 0, 0, 0])))
            .is_err()
    );
    assert_eq!(failure(unpacker.unpack(&[0])), "an earlier call panicked, so the position is lost");
    assert_eq!(packet.0.0, 0);
}

#[test]
fn floats_travel_as_binary128_and_come_back_only_if_they_fit() {
    #[derive(Datatype, Debug, PartialEq)]
    struct Wide(#[datatype(wire = F128)] f64, #[datatype(wire = F128)] f32);

    let quad = |high: u128, low: u128| (high << 104 | low).to_be_bytes();
    let bytes = [quad(0x3fff80, 0), quad(0xc00000, 0)].concat();
    assert_eq!(dt_core::pack(&Wide(1.5, -2.0)).unwrap(), bytes);
    assert_eq!(dt_core::unpack::<Wide>(&bytes).unwrap(), Wide(1.5, -2.0));
    // The lowest bit of an f64 is bit 60 here.
    for (quads, offset) in [([quad(0x3fff80, 1), quad(0, 0)], 0), ([quad(0, 0), quad(0x3fff80, 1 << 60)], 16)]
    {
        let error = dt_core::unpack::<Wide>(&quads.concat()).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::OutOfRange, offset));
    }
}
