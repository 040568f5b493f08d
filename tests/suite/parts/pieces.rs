//! Chosen elements, the end of a `Vec`, several things in one message, and combining: with every verb.

use crate::common::{ORDERS, config, cuts, failure, hex, kind, pack_in_pieces};
use dt_core::{
    Datatype, ErrorKind, Layout, Result, Source, Unpack, append, combine, combine_at, items, items_mut,
    joined, select,
};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Checks that each verb gives the bytes of `same`, and its type.
fn sends_as<S: Source, V: Source + Copy>(make: impl Fn() -> S, same: V) -> Result<()> {
    for config in ORDERS.map(config) {
        let bytes = config.pack(same)?;
        assert_eq!((config.pack(make())?, config.packed_size(make())?), (bytes.clone(), bytes.len() as u64));
        for window in [1, 7, 100] {
            assert_eq!(pack_in_pieces(config.packer(make()), window), bytes);
        }
        for offset in (0..=bytes.len()).step_by(1 + bytes.len() / 20) {
            let mut packer = config.packer(make());
            packer.seek(offset as u64)?;
            assert_eq!(pack_in_pieces(packer, 64), bytes[offset..]);
        }
    }
    Ok(())
}

const VERBS: usize = 7;

/// The verb that takes checkpoints, and restores one.
const RESTORING: usize = 5;

/// Sends a source to a target by one of the verbs.
fn carry(verb: usize, source: impl Source + Copy, target: impl dt_core::Target, rng: &mut Rng) -> Result<()> {
    let config = config(ORDERS[rng.usize(..2)]);
    let (bytes, mut frame) = (config.pack(source)?, Vec::new());
    let mut pieces = cuts(rng, bytes.len(), 13);
    match verb {
        0 => config.unpack_into(target, &bytes).map(drop),
        1 => config.read_into(target, &bytes[..]).map(drop),
        2 => config.copy(source, target),
        3 => {
            config.write_frame(source, &mut frame).and_then(|()| dt_core::read_frame_into(target, &frame[..]))
        }
        4 => {
            let mut unpacker = config.unpacker_into(target);
            pieces.into_iter().try_for_each(|piece| unpacker.unpack(&bytes[piece]).map(drop))?;
            unpacker.finish()
        }
        RESTORING => {
            let mut unpacker = config.unpacker_into(target);
            let mut earlier = (unpacker.checkpoint()?, 0);
            for piece in pieces {
                unpacker.unpack(&bytes[piece.clone()])?;
                if rng.u8(..8) == 0 {
                    earlier = (unpacker.checkpoint()?, piece.end);
                }
            }
            unpacker.restore(&earlier.0)?;
            unpacker.unpack(&bytes[earlier.1..])?;
            unpacker.finish()
        }
        _ => {
            let mut assembler = config.assembler(target);
            if dt_core::transport::Outgoing::new(source).label().packed_size.is_none() {
                assembler = assembler.with_shape(&config.shape(source)?)?;
            }
            pieces.extend(cuts(rng, bytes.len() / 2, 9));
            rng.shuffle(&mut pieces);
            pieces.into_iter().try_for_each(|piece| assembler.put(piece.start as u64, &bytes[piece]))?;
            assembler.finish()
        }
    }
}

fn selects_and_appends<T: Unpack + Clone + PartialEq + Debug>(make: impl Fn(usize) -> T) -> Result<()> {
    let (mut rng, all) = (Rng::with_seed(1), (0..9).map(make).collect::<Vec<_>>());
    for count in [0, 1, 2, 30] {
        let indices: Vec<usize> = (0..count).map(|_| rng.usize(..all.len())).collect();
        let chosen: Vec<T> = indices.iter().map(|&index| all[index].clone()).collect();
        sends_as(|| select(&all, &indices), &chosen)?;
        assert_eq!(dt_core::shape(select(&all, &indices))?, dt_core::shape(&chosen)?);
        for verb in 0..VERBS {
            let mut vec = all.clone();
            carry(verb, select(&all, &indices), append(&mut vec), &mut rng)?;
            assert_eq!(vec, [&all[..], &chosen].concat(), "verb {verb}");
        }
        let bytes = dt_core::pack(&chosen)?;
        for len in (0..bytes.len()).step_by(1 + bytes.len() / 50) {
            let mut vec = all.clone();
            assert_eq!(kind(dt_core::unpack_into(append(&mut vec), &bytes[..len])), ErrorKind::Truncated);
            dt_core::unpacker_into(append(&mut vec)).unpack(&bytes[..len])?;
            dt_core::assembler(append(&mut vec))
                .with_shape(&dt_core::shape(&chosen)?)?
                .put(0, &bytes[..len])?;
            assert_eq!(vec, all);
        }
    }
    Ok(())
}

#[test]
fn elements_of_any_size_are_selected_and_appended() -> Result<()> {
    selects_and_appends(|_| ())?;
    selects_and_appends(|nth| nth as f64)?;
    selects_and_appends(|nth| (nth % 2 == 0, nth as u32))?;
    selects_and_appends(|nth| [nth as u32; 150])?;
    selects_and_appends(|nth| (nth % 3 > 0).then_some(nth as u16))?;
    selects_and_appends(|nth| ("é".repeat(nth), Box::new(nth as u8)))?;
    selects_and_appends(|nth| (0..nth as u8).map(|key| (key, nth)).collect::<BTreeMap<_, _>>())
}

#[test]
fn a_selection_has_these_bytes() -> Result<()> {
    assert_eq!(
        dt_core::pack(select(&[1_u16, 2, 3], &[2_u32, 0, 2]))?,
        hex("0000000000000003 0003 0001 0003")
    );
    Ok(())
}

#[test]
fn a_bad_index_is_an_error_before_anything_is_written() {
    let mut stream = Vec::new();
    let message = failure(dt_core::write(select(&[1_u8, 2], &[1, 2]), &mut stream));
    assert_eq!(
        (&*message, stream),
        ("Vec<u8>: indices[1] is 2, but the slice has 2 elements (at byte 0)", vec![])
    );
    assert!(failure(dt_core::pack(select(&[1_u8], &[-1]))).contains("indices[0] is -1"));
    assert_eq!(
        kind(dt_core::copy(&vec![1], combine_at(&mut [1], &[1], |_, _| panic!()))),
        ErrorKind::OutOfRange
    );
}

#[test]
fn an_element_that_is_refused_is_named() {
    #[derive(Datatype)]
    struct Narrow(#[datatype(wire = u8)] u16);
    let message = failure(dt_core::pack(select(&[Narrow(300), Narrow(1)], &[1, 1, 0])));
    assert!(message.starts_with("Vec<Narrow>[2].0: ") && message.ends_with("(at byte 10)"), "{message}");
    let message = failure(dt_core::pack((&1_u8, &(2_u8, Narrow(300)))));
    assert!(
        message.starts_with("(u8, (u8, Narrow)).1.1.0: ") && message.ends_with("(at byte 2)"),
        "{message}"
    );
}

#[test]
fn nothing_is_appended_if_the_fault_shows_after_the_last_element() -> Result<()> {
    let (mut frame, mut vec, mut texts) = (Vec::new(), vec![1_u8], vec![String::new()]);
    dt_core::write_frame(&vec![2_u8, 3], &mut frame)?;
    *frame.last_mut().unwrap() ^= 1;
    let file = dt_file::File::new(std::io::Cursor::new(&frame), &dt_core::Config::new())?;
    assert_eq!(kind(file.read_into(append(&mut vec))), ErrorKind::Damaged);
    assert_eq!(kind(dt_core::read_frame_into(append(&mut vec), &frame[..])), ErrorKind::Damaged);
    let columns = dt_core::pack(&(vec![2_u8], vec![vec![0xff_u8]]))?;
    assert_eq!(
        kind(dt_core::unpack_into((append(&mut vec), append(&mut texts)), &columns)),
        ErrorKind::InvalidText
    );
    let target = (append(&mut vec), combine(&mut texts, |_, _| ()));
    assert_eq!(kind(dt_core::unpack_into(target, &columns)), ErrorKind::Layout);
    let mut sums = vec![0_u8];
    let target = (append(&mut vec), combine(&mut sums, |_, _| panic!("in the closure")));
    assert!(catch_unwind(AssertUnwindSafe(|| dt_core::copy(&(vec![2_u8], vec![3_u8]), target))).is_err());
    assert_eq!((vec, texts.len()), (vec![1], 1));
    Ok(())
}

#[test]
fn appending_often_takes_linear_time() -> Result<()> {
    let (bytes, mut vec, mut capacities) = (dt_core::pack(&vec![1_u32])?, Vec::<u32>::new(), Vec::new());
    for _ in 0..1000 {
        dt_core::unpack_into(append(&mut vec), &bytes)?;
        capacities.push(vec.capacity());
    }
    capacities.dedup();
    assert!(capacities.len() < 12 && vec == [1; 1000]);
    Ok(())
}

#[test]
fn columns_travel_as_a_tuple_of_vecs() -> Result<()> {
    let (x, names, indices) = ([1.5_f32, 2.5, 3.5], ["a", "bb", ""].map(String::from), [2, 1]);
    let (source, whole) = (
        (&7_u8, select(&x, &indices), select(&names, &indices)),
        (7_u8, vec![3.5_f32, 2.5], vec![String::new(), "bb".into()]),
    );
    sends_as(|| source, &whole)?;
    for verb in 0..VERBS {
        let (mut rng, mut copy) = (Rng::with_seed(verb as u64), <(u8, Vec<f32>, Vec<String>)>::default());
        carry(verb, source, &mut copy, &mut rng)?;
        carry(verb, &whole, (&mut copy.0, append(&mut copy.1), append(&mut copy.2)), &mut rng)?;
        assert_eq!(copy, (7, whole.1.repeat(2), [&whole.2[..]; 2].concat()), "verb {verb}");
    }
    Ok(())
}

#[test]
fn views_of_separate_arrays_travel_by_their_signature() -> Result<()> {
    let (ends, middle) = (
        Layout::indexed_block(1, &[0, 2], &Layout::of::<u16>()?)?,
        Layout::indexed_block(1, &[1], &Layout::of::<f64>()?)?,
    );
    let (fields, doubles) = ([[1_u16, 2, 3], [4, 5, 6]], [0.5, 1.5]);
    let (views, one) =
        (fields.each_ref().map(|field| ends.view(field, 1).unwrap()), middle.view(&doubles, 1)?);
    let whole = (true, [1_u16, 3, 4, 6], 1.5_f64, [8_u8, 9]);
    sends_as(|| (&true, joined(&views), &one, items(&[8_u8, 9])), &whole)?;
    for verb in 0..VERBS {
        let (mut flag, mut fields, mut doubles, mut bytes) = (false, [[0_u16; 3]; 2], [0.0; 2], [0_u8; 2]);
        let views = fields.iter_mut().map(|field| ends.view_mut(field, 1).unwrap());
        let target = (&mut flag, joined(views), middle.view_mut(&mut doubles, 1)?, items_mut(&mut bytes));
        carry(verb, &whole, target, &mut Rng::with_seed(verb as u64))?;
        assert_eq!(
            (flag, fields, doubles, bytes),
            (true, [[1, 0, 3], [4, 0, 6]], [0.0, 1.5], [8, 9]),
            "verb {verb}"
        );
    }
    assert_eq!(kind(dt_core::copy((&one, &one), &mut (0.0_f64, 0_u64))), ErrorKind::Mismatch);
    assert!(failure(dt_core::pack((&one, "text"))).contains("can only go with fixed-size values"));
    Ok(())
}

#[test]
fn a_short_message_fills_the_first_parts() -> Result<()> {
    let (mut first, mut pairs) = ([9_u8; 2], [(9_u8, 9_u16); 2]);
    let target = (Layout::of::<u8>()?.view_mut(&mut first, 2)?, items_mut(&mut pairs));
    assert_eq!(dt_core::unpack_partial(target, &hex("01 02 03 0004 05"))?, 5);
    assert_eq!((first, pairs), ([1, 2], [(3, 4), (5, 9)]));
    Ok(())
}

fn combines<T: Unpack + Clone + PartialEq + Debug + 'static>(
    make: impl Fn(usize) -> T,
    add: fn(&mut T, T),
) -> Result<()> {
    for (verb, count) in (0..VERBS)
        .filter(|&verb| verb != RESTORING)
        .flat_map(|verb| [0, 1, 2200 / size_of::<T>() + 2].map(|count| (verb, count)))
    {
        let mut rng = Rng::with_seed(verb as u64);
        let (old, new): (Vec<T>, Vec<T>) =
            ((0..2 * count).map(&make).collect(), (7..7 + count).map(&make).collect());
        let expected = |places: &mut dyn Iterator<Item = usize>| {
            let mut sums = old.clone();
            places.zip(&new).for_each(|(place, new)| add(&mut sums[place], new.clone()));
            sums
        };
        let (mut sums, indices) =
            (vec![old.clone(); 4], (0..count).map(|_| rng.usize(..count)).collect::<Vec<_>>());
        carry(verb, &new, combine(&mut sums[0][..count], add), &mut rng)?;
        carry(verb, &new, combine_at(&mut sums[1], &indices, add), &mut rng)?;
        carry(verb, items(&new), combine(items_mut(&mut sums[2][..count]), add), &mut rng)?;
        let even = Layout::vector(count, 1, 2, &Layout::of::<T>()?)?;
        carry(verb, items(&new), combine(even.view_mut(&mut sums[3], 1)?, add), &mut rng)?;
        let places: [&mut dyn Iterator<Item = usize>; 4] =
            [&mut (0..), &mut indices.into_iter(), &mut (0..), &mut (0..).step_by(2)];
        assert!(sums == places.map(expected), "verb {verb} with {count}");
    }
    Ok(())
}

#[test]
fn each_element_is_combined_once() -> Result<()> {
    combines(|nth| nth as f64, |sum, term| *sum += term)?;
    combines(|nth| (nth % 3 == 0, nth as u32), |sum, term| *sum = (sum.0 ^ term.0, sum.1 + term.1))?;
    combines(|nth| [nth as u32; 600], |sum, term| sum[599] += term[0])
}

/// Doubles each number at `places` and adds one that arrives, through a view of those.
fn combines_numbers<T: Unpack + Copy + From<[u32; 2]> + Into<[u32; 2]> + 'static>(
    places: &[usize],
    layout: Layout,
) -> Result<()> {
    let new: Vec<u32> = (1000..).take(places.len()).collect();
    let mut expected: Vec<u32> = (0..40).collect();
    places.iter().zip(&new).for_each(|(&place, new)| expected[place] = 2 * expected[place] + new);
    for verb in (0..VERBS).filter(|&verb| verb != RESTORING) {
        let mut pairs: Vec<T> = (0..20).map(|nth| T::from([2 * nth, 2 * nth + 1])).collect();
        let target = combine(layout.view_mut(&mut pairs, 1)?, |old: &mut T, new| {
            assert!(std::ptr::from_mut(old).is_aligned());
            let [[a, b], [c, d]] = [(*old).into(), new.into()];
            *old = T::from([2 * a + c, 2 * b + d]);
        });
        carry(verb, items(&new), target, &mut Rng::with_seed(verb as u64))?;
        assert_eq!(pairs.into_iter().flat_map(Into::into).collect::<Vec<_>>(), expected, "verb {verb}");
    }
    Ok(())
}

#[test]
fn runs_of_numbers_are_combined_wherever_they_lie() -> Result<()> {
    #[derive(Clone, Copy, Datatype)]
    #[repr(align(8))]
    struct Aligned([u32; 2]);

    impl From<[u32; 2]> for Aligned {
        fn from(pair: [u32; 2]) -> Self {
            Self(pair)
        }
    }

    impl From<Aligned> for [u32; 2] {
        fn from(pair: Aligned) -> Self {
            pair.0
        }
    }

    // Lone elements, several, some that start inside one, and runs that are not whole elements.
    for run in [2, 4, 1, 3] {
        for starts in [[0, 8, 16, 24], [30, 2, 12, 8], [1, 9, 17, 25], [31, 3, 12, 7]] {
            let places: Vec<usize> = starts.iter().flat_map(|&start| start..start + run).collect();
            let layout = Layout::indexed_block(run, &starts, &Layout::of::<u32>()?)?;
            combines_numbers::<[u32; 2]>(&places, layout.clone())?;
            combines_numbers::<Aligned>(&places, layout)?;
        }
    }
    Ok(())
}

#[test]
fn a_fragment_that_is_sent_again_after_an_error_adds_nothing_twice() -> Result<()> {
    let mut sums = [(0_u8, 'a'); 3];
    let mut assembler = dt_core::assembler(combine(items_mut(&mut sums), |sum, term| sum.0 += term.0));
    assert_eq!(assembler.put(5, &hex("02 00000061 03 ffffffff")).unwrap_err().offset(), 11);
    assembler.put(0, &hex("01 00000061 02 00000061 03 00000061"))?;
    drop(assembler);
    assert_eq!(sums.map(|sum| sum.0), [1, 2, 3]);
    Ok(())
}

#[test]
fn what_cannot_be_combined_is_refused() -> Result<()> {
    #[derive(Datatype, Default)]
    struct Rounded(#[datatype(wire = f32)] f64);
    let message = failure(dt_core::copy(&vec![1, 2], combine(&mut vec![1], |_, _| panic!())));
    assert!(message.contains("the count is 2 but the target holds 1"), "{message}");
    let (mut pairs, mut rounded) = ([(1_u8, 2_u16); 3], [Rounded(0.1)]);
    let firsts = Layout::fields::<(u8, u16)>(&["0"])?.view_mut(&mut pairs, 3)?;
    assert!(
        failure(dt_core::unpack_into(combine(firsts, |_, _| panic!()), &[0; 3])).contains("whole elements")
    );
    let view = Layout::of::<Rounded>()?.view_mut(&mut rounded, 1)?;
    assert!(failure(dt_core::unpack_into(combine(view, |_, _| panic!()), &[0; 4])).contains("combine_at"));
    Ok(())
}

#[test]
fn a_combining_target_packs_what_it_holds_from_any_offset() -> Result<()> {
    let mut sums = [1_u16, 2, 3, 4];
    let target =
        dt_core::transport::Incoming::new(combine_at(&mut sums, &[3, 0, 2], |sum, term| *sum += term));
    for window in [1, 2, 3, 4] {
        assert_eq!(
            pack_in_pieces(dt_core::packer(target.source()), window),
            hex("0000000000000003 0004 0001 0003")
        );
    }
    Ok(())
}

#[test]
fn a_short_message_combines_whole_elements_only() -> Result<()> {
    let add = |sum: &mut [u8; 2], term: [u8; 2]| *sum = [sum[0] + term[0], sum[1] + term[1]];
    let mut sums = [[10, 20], [30, 40]];
    assert_eq!(dt_core::unpack_partial(combine(items_mut(&mut sums), add), &[1, 2])?, 2);
    assert_eq!(sums, [[11, 22], [30, 40]]);
    assert!(dt_core::unpack_partial(combine(items_mut(&mut sums), add), &[1]).is_err());
    assert_eq!(sums, [[11, 22], [30, 40]]);
    Ok(())
}

#[test]
fn items_of_varying_size_are_copied_only_to_as_many() -> Result<()> {
    let words = [String::from("a"), String::from("bc")];
    let mut copies = vec![String::new(); 3];
    assert_eq!(kind(dt_core::copy(items(&words), items_mut(&mut copies))), ErrorKind::Mismatch);
    assert_eq!(copies, ["", "", ""]);
    dt_core::copy(items(&words), items_mut(&mut copies[1..]))?;
    assert_eq!(copies, ["", "a", "bc"]);
    Ok(())
}

fn add(sum: &mut u32, term: u32) {
    *sum += term;
}

#[test]
fn a_target_that_combines_has_no_checkpoints() -> Result<()> {
    let mut plain = dt_core::unpacker::<(u8, Vec<u32>)>();
    plain.unpack(&dt_core::pack(&(1_u8, vec![1_u32; 2]))?[..13])?;
    let (mut first, mut sums) = (0_u8, vec![10; 2]);
    let mut unpacker = dt_core::unpacker_into((&mut first, combine(&mut sums, add)));
    assert!(failure(unpacker.checkpoint()).contains("could add a term twice"));
    assert!(failure(unpacker.restore(&plain.checkpoint()?)).contains("could add a term twice"));
    drop(unpacker);
    assert_eq!(sums, [10; 2]);
    Ok(())
}

#[test]
fn each_message_through_one_target_is_combined_and_appended() -> Result<()> {
    let messages = [(vec![10_u32, 20], vec![1_u8]), (vec![100, 200], vec![2, 3])];
    let (mut sums, mut all) = (vec![1, 2], vec![0_u8]);
    let mut incoming = dt_core::transport::Incoming::new((combine(&mut sums, add), append(&mut all)));
    for message in &messages {
        dt_core::unpack_into(incoming.target(), &dt_core::pack(message)?)?;
    }
    drop(incoming);
    assert_eq!((&sums[..], &all[..]), (&[111, 222][..], &[0, 1, 2, 3][..]));

    let mut assembler = dt_core::assembler((combine(&mut sums, add), append(&mut all)));
    for message in &messages {
        assembler = assembler.with_shape(&dt_core::shape(message)?)?;
        assembler.put(0, &dt_core::pack(message)?)?;
    }
    assembler = assembler.with_shape(&dt_core::shape(&messages[0])?)?;
    assembler.put(0, &dt_core::pack(&messages[0])?[..12])?;
    assert!(failure(assembler.with_shape(&dt_core::shape(&messages[0])?)).contains("has been combined"));
    assert_eq!((sums, all), (vec![231, 442], vec![0, 1, 2, 3, 1, 2, 3]));
    Ok(())
}

#[test]
fn combining_through_a_view_sees_and_keeps_the_whole_element() -> Result<()> {
    #[derive(Clone, Copy, Datatype, Debug, PartialEq)]
    #[repr(C)]
    struct Cell(u32, #[datatype(skip)] u32, u32, #[datatype(skip)] u32);
    let scaled =
        |cell: &mut Cell, term: Cell| *cell = Cell(cell.0 + term.0 * cell.1, cell.1, term.2, cell.3 + 1);
    let (one, terms) = (Layout::of::<Cell>()?, dt_core::pack(&[2_u32; 4])?);
    for layout in [Layout::vector(2, 1, 2, &one)?, Layout::indexed_block(1, &[2, 0], &one)?] {
        let mut cells = [Cell(1, 3, 0, 7); 3];
        dt_core::unpack_into(combine(layout.view_mut(&mut cells, 1)?, scaled), &terms)?;
        assert_eq!(cells, [Cell(7, 3, 2, 8), Cell(1, 3, 0, 7), Cell(7, 3, 2, 8)]);
    }
    // These have the scalars of an element, but from two.
    for offsets in [[8, 16], [0, 24]] {
        let layout = Layout::hindexed_block(1, &offsets, &Layout::of::<u32>()?)?;
        let mut cells = [Cell(1, 3, 0, 7); 3];
        let combined = dt_core::unpack_into(combine(layout.view_mut(&mut cells, 1)?, scaled), &terms);
        assert!(failure(combined).contains("whole elements"));
    }
    Ok(())
}

#[test]
fn joined_parts_are_found_again_in_any_window() -> Result<()> {
    let rows: Vec<Vec<u16>> = (0..300).map(|row| vec![row; usize::from(row % 4)]).collect();
    let source = || joined(rows.iter().map(|row| items(row)));
    let bytes: Vec<u8> = rows.concat().iter().flat_map(|number| number.to_be_bytes()).collect();
    assert_eq!(pack_in_pieces(dt_core::packer(source()), 7), bytes);
    let mut packer = dt_core::packer(source());
    for offset in [500, 3, 4, 899, 0, 900] {
        packer.seek(offset as u64)?;
        let mut window = [0; 9];
        let len = packer.pack(&mut window)?;
        assert_eq!(window[..len], bytes[offset..bytes.len().min(offset + 9)]);
    }
    let mut copies: Vec<Vec<u16>> = rows.iter().map(|row| vec![0; row.len()]).collect();
    let mut assembler = dt_core::assembler(joined(copies.iter_mut().map(|row| items_mut(row))));
    bytes.chunks(7).enumerate().rev().try_for_each(|(nth, piece)| assembler.put(7 * nth as u64, piece))?;
    assembler.finish()?;
    drop(assembler);
    assert_eq!(copies, rows);
    Ok(())
}

#[test]
fn only_what_has_no_names_goes_by_signature() -> Result<()> {
    #[derive(Clone, Copy, Datatype, Debug, PartialEq)]
    struct Place {
        lat: f64,
        lon: f64,
    }
    #[derive(Clone, Copy, Datatype, Debug)]
    struct Other {
        lon: f64,
        lat: f64,
    }
    #[derive(Clone, Copy, Datatype)]
    enum Light {
        Red,
        Green,
    }
    #[derive(Clone, Copy, Datatype)]
    enum Reversed {
        Green,
        Red,
    }
    let (places, mut others) = ([Place { lat: 1.0, lon: 2.0 }; 2], [Other { lon: 0.0, lat: 0.0 }; 2]);
    assert!(
        failure(dt_core::copy(items(&places), &mut others)).contains("has field `lat`, we have field `lon`")
    );
    assert_eq!(kind(dt_core::copy(&places, items_mut(&mut others))), ErrorKind::Mismatch);
    assert_eq!(kind(dt_core::copy(&places[0], &mut others[0])), ErrorKind::Mismatch);
    assert_eq!(kind(dt_core::copy(joined([&places[0], &places[1]]), &mut others)), ErrorKind::Mismatch);
    assert_eq!(
        kind(dt_core::copy(items(&[Light::Red, Light::Green]), &mut [Reversed::Green, Reversed::Red])),
        ErrorKind::Mismatch
    );

    let (mut numbers, mut pair) = ([0.0; 4], (Place { lat: 0.0, lon: 0.0 }, [Place { lat: 0.0, lon: 0.0 }]));
    dt_core::copy(items(&places), &mut numbers)?;
    dt_core::copy(items(&places), &mut pair)?;
    dt_core::copy(&numbers, items_mut(&mut others))?;
    assert_eq!((numbers, pair, others[1].lon), ([1.0, 2.0, 1.0, 2.0], (places[0], [places[1]]), 1.0));
    Ok(())
}
