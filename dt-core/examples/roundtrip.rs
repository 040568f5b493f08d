//! Derives a type map, packs a value, unpacks it in small pieces, and measures the throughput.
//!
//! `cargo run --release -p dt-core --example roundtrip`

use dt_core::Datatype;
use std::hint::black_box;
use std::time::Instant;

#[derive(Datatype, Debug, PartialEq)]
struct Region {
    position: [i32; 2],
    length: [i32; 2],
}

#[derive(Datatype, Debug, PartialEq)]
struct Tile {
    region: Region,
    #[datatype(len = region.length[0] * region.length[1])]
    red: Vec<f32>,
    samples: Vec<f32>,
    #[datatype(skip)]
    mean: Option<f32>,
}

/// The best GB/s of a few hundred calls that each move `bytes`.
fn throughput(bytes: usize, mut call: impl FnMut() -> dt_core::Result<usize>) -> dt_core::Result<f64> {
    let mut best = f64::MAX;
    for _ in 0..300 {
        let start = Instant::now();
        black_box(call()?);
        best = best.min(start.elapsed().as_secs_f64());
    }
    Ok(bytes as f64 / best / 1e9)
}

fn main() -> dt_core::Result<()> {
    println!("{}\n", Tile::TYPE_MAP);

    let region = Region { position: [3, -4], length: [2, 1] };
    let tile = Tile { region, red: vec![1.5, -2.0], samples: vec![0.25], mean: None };
    let bytes = dt_core::pack(&tile)?;
    let words: Vec<String> =
        bytes.chunks(4).map(|word| word.iter().map(|byte| format!("{byte:02x}")).collect()).collect();
    println!("external32: {}\n", words.join(" "));

    let (mut packer, mut unpacker) = (dt_core::packer(&tile), dt_core::unpacker::<Tile>());
    let mut window = [0; 5];
    while !packer.is_done() {
        let len = packer.pack(&mut window)?;
        unpacker.unpack(&window[..len])?;
    }
    let copy = unpacker.finish()?;
    assert_eq!(copy, tile);
    println!("in pieces of 5 bytes: {copy:?}\n");

    let region = Region { position: [0, 0], length: [512, 512] };
    let mut large = Tile { region, red: (0..512 * 512).map(|i| i as f32).collect(), ..tile };
    let mut bytes = dt_core::pack(&large)?;
    let (len, mut spare) = (bytes.len(), bytes.clone());
    let pack = throughput(len, || dt_core::pack_into(black_box(&large), &mut bytes))?;
    let unpack = throughput(len, || dt_core::unpack_into(&mut large, black_box(&bytes)))?;
    let memcpy = throughput(len, || {
        black_box(&mut spare).copy_from_slice(&bytes);
        Ok(len)
    })?;
    println!("a 1 MiB tile: pack {pack:.1} GB/s, unpack {unpack:.1} GB/s, memcpy {memcpy:.1} GB/s");
    Ok(())
}
