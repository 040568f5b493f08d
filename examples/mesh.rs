//! A block of an adaptive mesh, with the types that such codes use, packed with one derive.

use dt_core::Datatype;
use glam::DVec3;
use nalgebra::DMatrix;
use smallvec::{SmallVec, smallvec};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

#[derive(Datatype, Debug, PartialEq)]
struct Block {
    id: u64,
    level: u8,
    name: Box<str>,
    origin: DVec3,
    cells: [Range<u32>; 3],
    children: SmallVec<[u64; 8]>,
    neighbours: HashMap<[i8; 3], u64>,
    refine: HashSet<u32>,
    fields: BTreeMap<String, Vec<f64>>,
    weights: Arc<[f64]>,
    stencil: DMatrix<f64>,
    tracers: Vec<DVec3>,
    residuals: VecDeque<f64>,
    solve: Result<u32, String>,
    cost: Duration,
    output: PathBuf,
}

fn block() -> Block {
    Block {
        id: 41,
        level: 2,
        name: "wake".into(),
        origin: DVec3::new(0.5, 0.25, 0.0),
        cells: [0..8, 8..16, 0..8],
        children: smallvec![328, 329],
        neighbours: [([1, 0, 0], 42), ([-1, 0, 0], 40), ([0, 1, 0], 45)].into(),
        refine: [17, 300].into(),
        fields: [("density".into(), vec![1.2; 512]), ("pressure".into(), vec![1e5; 512])].into(),
        weights: [0.25, 0.5, 0.25].into(),
        stencil: DMatrix::identity(3, 3),
        tracers: vec![DVec3::X, DVec3::Y],
        residuals: [1e-2, 1e-5, 1e-9].into(),
        solve: Ok(3),
        cost: Duration::from_micros(1250),
        output: "out/block-41.dt".into(),
    }
}

fn main() -> dt_core::Result<()> {
    let bytes = dt_core::pack(&block())?;
    println!("The block packs to {} bytes.", bytes.len());

    // Each hash table has a seed of its own, and still equal blocks have equal bytes.
    assert_eq!(dt_core::pack(&block())?, bytes);

    let mut unpacker = dt_core::unpacker::<Block>();
    for packet in bytes.chunks(1500) {
        unpacker.unpack(packet)?;
    }
    assert_eq!(unpacker.finish()?, block());
    println!("It came back whole from {} packets.", bytes.len().div_ceil(1500));
    Ok(())
}
