//! Files of every stored format, which every later release must open. They are never rewritten: a
//! new version of a format adds a folder beside `v1`, and a test beside this one.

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
