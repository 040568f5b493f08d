//! Files of every stored format, which every later release must open. They are never rewritten: a
//! new version of a format adds a folder beside `v1`, and a test beside this one.

mod common;

use common::kept::{self, Run};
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
    assert_eq!(dt_file::open("tests/data/v1/frame")?.read::<Sample>()?, sample);
    assert_eq!(dt_file::open("tests/data/v1/frame-little")?.read::<Sample>()?, sample);
    assert_eq!(dt_file::open("tests/data/v1/frame-of-view")?.read::<[u16; 3]>()?, [1, 3, 5]);

    let (mut packer, mut unpacker) = (dt_core::packer(&sample), dt_core::unpacker::<Sample>());
    packer.restore(&dt_core::unpack::<Checkpoint>(&v1("packer-checkpoint"))?)?;
    unpacker.restore(&dt_file::open("tests/data/v1/frame-of-unpacker-checkpoint")?.read::<Checkpoint>()?)?;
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

fn postcard(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/data/v1-postcard/{name}")).unwrap()
}

#[test]
fn serde_fields_of_postcard_and_sorted_heaps_open() -> Result<()> {
    let packed = postcard("packed");
    assert_eq!(dt_core::unpack::<Run>(&packed)?, kept::run());
    assert_eq!(dt_core::read_frame::<Run>(&postcard("frame")[..])?, kept::run());
    for name in ["frame", "indexed"] {
        let file = dt_file::open(format!("tests/data/v1-postcard/{name}"))?;
        assert_eq!(file.read::<Run>()?, kept::run());
        assert_eq!(file.root()?.read::<Run>()?, kept::run());
        assert!(file.check()?.is_empty() && file.is_indexed() == (name == "indexed"));
    }

    let mut target = dt_core::blank::<Run>();
    let mut assembler = dt_core::assembler(&mut *target).with_shape(&dt_core::unpack(&postcard("shape"))?)?;
    assembler.put(0, &packed).and_then(|()| assembler.finish())?;
    assert_eq!(*target, kept::run());
    Ok(())
}

#[test]
fn a_checkpoint_of_version_1_finishes_in_its_own_encoding() -> Result<()> {
    let (run, packed) = (kept::run(), postcard("packed"));
    for (name, cut) in [("settings", kept::IN_SETTINGS), ("events", kept::IN_EVENTS)] {
        let (mut packer, mut unpacker) = (dt_core::packer(&run), dt_core::unpacker::<Run>());
        packer.restore(&dt_core::unpack(&postcard(&format!("packer-in-{name}")))?)?;
        unpacker.restore(&dt_core::unpack(&postcard(&format!("unpacker-in-{name}")))?)?;
        let mut window = [0; 3];
        packer.pack(&mut window)?;
        unpacker.unpack(&window)?;

        // The checkpoints that they take now must hand the encoding on.
        let (mut next_packer, mut next_unpacker) = (dt_core::packer(&run), dt_core::unpacker::<Run>());
        next_packer.restore(&packer.checkpoint())?;
        next_unpacker.restore(&unpacker.checkpoint()?)?;
        let rest = common::pack_in_pieces(next_packer, 5);
        assert_eq!([&window[..], &rest].concat(), packed[cut..]);
        next_unpacker.unpack(&rest)?;
        assert_eq!(next_unpacker.finish()?, run);
    }
    Ok(())
}

#[test]
fn a_file_of_three_ranks_opens() -> Result<()> {
    let file = dt_file::open("tests/data/v1-indexed/three-ranks")?;
    assert!(file.is_indexed() && file.check()?.is_empty());
    assert_eq!(file.read_at::<u32>("step")?, 7);
    assert_eq!(file.read_at::<Vec<String>>("names")?, ["a", "bc", "def", "g"]);
    let heat = ndarray::Array2::from_shape_fn((4, 3), |(row, column)| (10 * row + column) as f64);
    assert_eq!(file.read_at::<ndarray::Array2<f64>>("heat")?, heat);
    Ok(())
}

#[test]
fn a_heap_that_began_in_the_old_order_does_not_end_in_the_new() -> Result<()> {
    let mut unpacker = dt_core::unpacker::<Run>();
    unpacker.restore(&dt_core::unpack(&postcard("unpacker-in-events"))?)?;
    let rest = &dt_core::pack(&kept::run().events)?[15..];
    assert_eq!(common::kind(unpacker.unpack(rest)), dt_core::ErrorKind::Mismatch);
    Ok(())
}

#[test]
fn a_file_with_no_index_and_a_method_in_its_len_gains_a_field() -> Result<()> {
    #[derive(Datatype)]
    #[datatype(removed(w, h))]
    struct Later {
        cells: Vec<u8>,
        #[datatype(default = 4)]
        depth: u8,
    }
    let file = dt_file::open("tests/data/v1-postcard/frame-with-abs-diff")?;
    assert_eq!(file.read::<kept::Border>()?, kept::border());
    let later: Later = file.read()?;
    assert_eq!((later.cells, later.depth), (vec![7, 8, 9], 4));
    Ok(())
}

#[test]
fn version_2_opens() -> Result<()> {
    let stored = |name: &str| std::fs::read(format!("tests/data/v2/{name}"));
    let (run, packed) = (kept::run(), stored("packed")?);
    assert_eq!(dt_core::unpack::<Run>(&packed)?, run);
    assert_eq!(dt_core::pack(&run)?, packed);

    let (mut packer, mut unpacker) = (dt_core::packer(&run), dt_core::unpacker::<Run>());
    packer.restore(&dt_core::unpack(&stored("packer-in-settings")?)?)?;
    unpacker.restore(&dt_core::unpack(&stored("unpacker-in-settings")?)?)?;
    assert_eq!([packer.position(), unpacker.position()], [kept::IN_SETTINGS as u64; 2]);
    unpacker.read_from(packer)?;
    assert_eq!(unpacker.finish()?, run);

    let file = dt_file::open("tests/data/v2/indexed")?;
    assert!(file.is_noted() && file.check()?.is_empty());
    assert_eq!(file.read::<Run>()?, run);
    assert_eq!((file.read_at::<f64>("stress[0, 1]")?, file.read_at::<u8>(r#"ages{"b"}"#)?), (2.0, 4));

    let file = dt_file::open("tests/data/v2/three-ranks")?;
    assert_eq!(file.read_at::<Vec<String>>("names")?, ["a", "bc", "def", "g"]);
    assert_eq!(file.root()?.at("names")?.shares(), Some(&[3, 0, 1][..]));
    Ok(())
}
