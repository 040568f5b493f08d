//! The bytes of an index, and what reads them.

use crate::common::naive::Naive;
use crate::common::{ORDERS, config, failure};
use crate::{Rock, for_each_type, forge, framed, grain, open, rock, saved, saved_with};
use dt_core::{ByteOrder, Datatype, Definition, Layout, Result, Unpack};
use dt_file::Value;
use fastrand::Rng;

#[test]
fn an_indexed_file_is_the_frame_and_then_the_index() -> Result<()> {
    let grains = vec![grain(5), grain(2)];
    assert_eq!(
        saved(&grains),
        [framed(&grains), forge::index(&dt_core::pack(&grains)?, &[5, 2], &[])].concat()
    );

    // The nodes: 0 the tuple, 1 String, 2 Vec<Vec<u8>>, 3 Vec<u8>. The rows are at 17, 26 and 70,034.
    let large = (String::from("a"), vec![vec![1_u8], vec![2; 70_000], vec![3]]);
    let marks = [
        [0, 0, 1, 9, 0],
        [0, 0, 2, 70_043, 0],
        [9, 2, 1, 26, 0],
        [9, 2, 2, 70_034, 0],
        [9, 2, u64::MAX, 3, 0],
        [26, 3, u64::MAX, 70_000, 0],
    ];
    assert!(saved(&large) == [framed(&large), forge::index(&dt_core::pack(&large)?, &[], &marks)].concat());
    Ok(())
}

/// These files are never rewritten.
#[test]
fn version_1_opens() -> Result<()> {
    let path = |name| format!("tests/data/v1-indexed/{name}");
    for (name, size, order) in [("rock", 2_500, ByteOrder::Big), ("rock-little", 3, ByteOrder::Little)] {
        let file = dt_file::open(path(name))?;
        assert!(file.is_indexed() && file.check()?.is_empty());
        assert_eq!(file.byte_order(), order);
        assert_eq!(file.read_at::<crate::Grain>(&format!("grains[{}]", size - 1))?, grain(size - 1));
        assert_eq!(dt_file::open(path(name))?.read::<Rock>()?, rock(size));
    }
    assert_eq!(dt_file::open(path("view"))?.read::<Vec<u32>>()?, [1, 3, 5]);
    Ok(())
}

/// What wraps a value makes it go by name, and not as `load` does.
#[derive(Datatype)]
struct Before<T> {
    gone: Vec<T>,
    kept: T,
}

#[derive(Datatype)]
#[datatype(removed(gone))]
struct After<T> {
    kept: Option<T>,
}

fn any_type<T: Naive + Unpack>(rng: &mut Rng) {
    for order in ORDERS {
        let value = Before { gone: (0..5).map(|_| T::random(rng)).collect(), kept: T::random(rng) };
        let mut frame = Vec::new();
        config(order).write_frame(&value, &mut frame).unwrap();
        for file in [open(saved_with(&config(order), &value)), open(frame)] {
            assert_eq!(file.check().unwrap().len(), 0);
            assert_eq!(file.read_at::<T>("kept").unwrap().encode(order), value.kept.encode(order));
            let some = file.read_at::<Vec<T>>("gone[2..4]").unwrap();
            assert_eq!(some[1].encode(order), value.gone[3].encode(order));
            let mut bytes = Vec::new();
            file.root()
                .unwrap()
                .at("gone[4]")
                .unwrap()
                .bytes(|piece| {
                    bytes.extend(piece);
                    Ok(())
                })
                .unwrap();
            assert!(value.gone[4].encode(order).ends_with(&bytes));
            assert!(
                matches!(file.root().unwrap().value().unwrap(), Value::Struct(fields) if fields.len() == 2)
            );
            if file
                .root()
                .unwrap()
                .types()
                .content(file.root().unwrap().field("kept").unwrap().node())
                .is_none()
            {
                assert_eq!(
                    file.read::<After<T>>().unwrap().kept.unwrap().encode(order),
                    value.kept.encode(order)
                );
            }
        }
    }
}
for_each_type!(any_type);

#[test]
fn a_value_needs_no_type() -> Result<()> {
    let field = |name: &str, value| (name.to_string(), value);
    let expected = Value::Struct(vec![
        field("id", Value::Unsigned(15)),
        field("corners", Value::Unsigned(1)),
        field("angles", Value::List(vec![Value::F32(15.0)])),
        field("name", Value::Variant("Some".into(), vec![field("0", Value::Text("g15".into()))])),
    ]);
    for file in crate::files(&grain(15)) {
        assert_eq!(file.root()?.value()?, expected);
    }
    let file = open(saved(&(-2_i16, 'é', true, half::bf16::from_f32(1.5), i128::MIN)));
    let values: Vec<_> = file.root()?.children()?.map(|part| part?.value()).collect::<Result<_>>()?;
    assert_eq!(
        values,
        [Value::Signed(-2), Value::Char('é'), Value::Bool(true), Value::F32(1.5), Value::Signed(i128::MIN)]
    );
    Ok(())
}

#[test]
fn a_view_has_its_scalars_in_the_index() -> Result<()> {
    let odd = Layout::vector(3, 1, 2, &Layout::of::<u16>()?)?;
    let numbers = [1_u16, 2, 3, 4, 5];
    let (indexed, plain) = (open(saved(odd.view(&numbers, 1)?)), open(framed(odd.view(&numbers, 1)?)));
    assert_eq!(indexed.read_at::<f64>("[2]")?, 5.0);
    assert_eq!(plain.read::<[u16; 3]>()?, [1, 3, 5]);
    assert!(failure(plain.read::<Vec<u16>>()).contains("holds a view and has no index"));
    let mut target = [0_u16; 5];
    indexed.read_into(odd.view_mut(&mut target, 1)?)?;
    assert_eq!(target, [1, 0, 3, 0, 5]);
    Ok(())
}

#[test]
fn a_definition_prints_as_source() {
    let source = "struct Rock {
    title: String,
    grains: Vec<Grains>,
    step: u64,
    heat: Vec<f64>,
    note: String,
}

struct Grains {
    id: u32,
    corners: u8,
    #[datatype(len = corners)]
    angles: Vec<f32>,
    name: Option<String>,
}";
    assert_eq!(open(saved(&rock(0))).definition().to_string(), source);
    assert_eq!(Definition::of::<Vec<(u8, [f32; 2])>>().to_string(), "type Value = Vec<(u8, [f32; 2])>;");
}

#[test]
fn mixed_views_and_joined_parts_read_with_no_type() -> Result<()> {
    let [short, byte] = [Layout::of::<u16>()?, Layout::of::<u8>()?];
    let mixed = Layout::structure(&[1, 1, 1], &[0, 4, 7], &[short.clone(), short, byte])?;
    let memory = [[1_u16, 0, 2].map(u16::to_ne_bytes).as_flattened(), &[0, 3]].concat();
    let file = open(saved(mixed.view(&memory, 1)?));
    assert_eq!(file.read::<([u16; 2], u8)>()?, ([1, 2], 3));

    let file = open(saved(dt_core::joined([&1_u16, &2])));
    assert_eq!(file.read_at::<u16>("1")?, 2);
    let file = open(saved((dt_core::items(&[1_u8, 2]), &0.5_f32)));
    assert_eq!(file.read::<(Vec<u8>, f32)>()?, (vec![1, 2], 0.5));
    Ok(())
}

#[test]
fn only_a_struct_or_an_enum_is_printed_under_its_own_name() {
    let first_line = |definition: Definition| definition.to_string().lines().next().unwrap().to_owned();
    assert_eq!(first_line(Definition::of::<Rock>()), "struct Rock {");
    assert_eq!(first_line(Definition::of::<String>()), "type Value = String;");
    assert!(first_line(Definition::of::<(u8, u8)>()).contains(" Value"));
}
