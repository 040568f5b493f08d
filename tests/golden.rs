//! Files of every stored format, which every later release must open. They are never rewritten: a
//! new version of a format adds a folder beside `v1`, and a test beside this one.

mod common;

use common::twins;
use dt_core::{Architecture, ByteOrder, Catalogue, Checkpoint, Config, Datatype, Definition, Result, Shape};

#[derive(Datatype, Debug, PartialEq)]
struct Sample {
    size: [u8; 2],
    #[datatype(len = size[0] * size[1])]
    cells: Vec<f32>,
    name: String,
    state: State,
    next: Option<Box<Sample>>,
}

#[derive(Datatype, Debug, PartialEq)]
enum State {
    Cold,
    Warm { degrees: i16, steady: bool },
}

fn sample() -> Sample {
    let last = Sample { size: [0, 0], cells: vec![], name: "a".repeat(130), state: State::Cold, next: None };
    Sample {
        size: [2, 1],
        cells: vec![1.5, -2.0],
        name: "né".into(),
        state: State::Warm { degrees: -3, steady: true },
        next: Some(last.into()),
    }
}

fn v1(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/data/v1/{name}")).unwrap()
}

#[test]
fn version_1_opens() -> Result<()> {
    let (sample, packed) = (sample(), v1("packed"));
    assert_eq!(dt_core::unpack::<Sample>(&packed)?, sample);
    assert_eq!(dt_core::pack(&sample)?, packed);
    assert_eq!(Config::new().byte_order(ByteOrder::Little).unpack::<Sample>(&v1("packed-little"))?, sample);
    assert_eq!(dt_core::load::<Sample>("tests/data/v1/frame")?, sample);
    assert_eq!(dt_core::load::<Sample>("tests/data/v1/frame-little")?, sample);
    assert_eq!(dt_core::load::<[u16; 3]>("tests/data/v1/frame-of-view")?, [1, 3, 5]);

    let (mut packer, mut unpacker) = (dt_core::packer(&sample), dt_core::unpacker::<Sample>());
    packer.restore(&dt_core::unpack::<Checkpoint>(&v1("packer-checkpoint"))?)?;
    unpacker.restore(&dt_core::load::<Checkpoint>("tests/data/v1/frame-of-unpacker-checkpoint")?)?;
    assert_eq!((packer.position(), unpacker.position()), (20, 20));
    unpacker.read_from(packer)?;
    assert_eq!(unpacker.finish()?, sample);

    let mut target = dt_core::blank::<Sample>();
    let mut assembler =
        dt_core::assembler(&mut *target).with_shape(&dt_core::unpack::<Shape>(&v1("shape"))?)?;
    assembler.put(0, &packed).and_then(|()| assembler.finish())?;
    assert_eq!(*target, sample);

    Definition::of::<Sample>().compare(&dt_core::unpack(&v1("definition"))?)?;
    Catalogue::new().with::<State>().with::<Sample>().compare(&dt_core::unpack(&v1("catalogue"))?)?;
    assert_eq!(dt_core::unpack::<Architecture>(&v1("architecture"))?, Architecture::S390X);
    Ok(())
}

/// Each file has a frame, and then a shape, two checkpoints at two bytes from the end, and a catalogue.
fn opens_loosely<T: dt_core::Unpack + PartialEq + std::fmt::Debug>(name: &str, value: T) -> Result<()> {
    let file = std::fs::read(format!("tests/data/v1-loose/{name}"))?;
    let mut file = &file[..];
    assert_eq!(dt_core::read_frame::<T>(&mut file)?, value);
    let (shape, packing, unpacking, catalogue): (Shape, Checkpoint, Checkpoint, Catalogue) =
        dt_core::unpack(file)?;

    let mut target = dt_core::blank::<T>();
    let mut assembler = dt_core::assembler(&mut *target).with_shape(&shape)?;
    assembler.put(0, &dt_core::pack(&value)?).and_then(|()| assembler.finish())?;
    assert_eq!(*target, value);

    let (mut packer, mut unpacker) = (dt_core::packer(&value), dt_core::unpacker::<T>());
    packer.restore(&packing)?;
    unpacker.restore(&unpacking)?;
    unpacker.read_from(packer)?;
    assert_eq!(unpacker.finish()?, value);

    let ours = Catalogue::new().with::<T>();
    ours.compare(&catalogue).and(catalogue.compare(&ours))
}

#[test]
fn the_loose_dialect_opens() -> Result<()> {
    opens_loosely("capped", twins::capped())?;
    opens_loosely("cell", twins::cell())?;
    opens_loosely("whole", twins::whole())?;
    opens_loosely("product", twins::product())?;
    opens_loosely("double", twins::double())?;
    opens_loosely("negative", twins::negative())?;
    opens_loosely("cached", twins::cached())
}

#[test]
fn a_catalogue_opens_whichever_compiler_named_its_types() -> Result<()> {
    #[derive(Datatype)]
    struct Frame<'a, T>(&'a [T]);
    let stored: Catalogue = dt_core::unpack(&std::fs::read("tests/data/v1-loose/catalogue-with-lifetime")?)?;
    let ours = Catalogue::new().with::<Frame<'_, u8>>();
    assert_eq!(ours, Catalogue::new().with_name::<Frame<'_, u8>>("Frame<u8>"));
    assert_ne!(ours, stored);
    ours.compare(&stored)
}
