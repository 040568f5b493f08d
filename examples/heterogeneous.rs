//! Prints whether the raw bytes of a few types could go from this host to other machines.
//!
//! `cargo run --example heterogeneous`

use dt_core::{Architecture, ByteSafety, Datatype};

#[derive(Datatype)]
#[repr(C)]
struct Reading {
    sensor: u8,
    value: f64,
}

#[derive(Datatype)]
#[repr(C)]
struct Span {
    start: usize,
    len: usize,
}

#[derive(Datatype)]
struct Loose {
    kind: u8,
    id: u32,
}

#[derive(Datatype)]
#[repr(C)]
struct Image {
    size: [u8; 2],
    pixels: Vec<u8>,
}

const PEERS: [(&str, Architecture); 5] = [
    ("x86-64", Architecture::X86_64),
    ("aarch64", Architecture::AARCH64),
    ("i686", Architecture::I686),
    ("s390x", Architecture::S390X),
    ("powerpc", Architecture::POWERPC),
];

fn report<T: Datatype>() {
    println!("{}", T::TYPE_MAP.name());
    for (name, peer) in PEERS {
        println!("  {name:8} {}", ByteSafety::of::<T>(&[peer]));
    }
    println!("  {:8} {}\n", "all", ByteSafety::of::<T>(&PEERS.map(|(_, peer)| peer)));
}

fn main() {
    report::<[u8; 4]>();
    report::<Reading>();
    report::<Span>();
    report::<Loose>();
    report::<Image>();
    println!(
        "the cheapest byte order for the five: {:?}",
        Architecture::cheapest_order(&PEERS.map(|(_, peer)| peer))
    );
}
