//! Damage is found and named, and is never returned.

use crate::common::{failure, kind};
use crate::{Grain, Rock, framed, grain, open, rock, saved};
use dt_core::{Config, ErrorKind, Result};
use std::io::Cursor;

fn flipped(bytes: &[u8], at: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[at] ^= 0x10;
    bytes
}

/// Where the payload starts.
fn payload(rock: &Rock) -> usize {
    framed(rock).len() - 4 - dt_core::packed_size(rock).unwrap() as usize
}

#[test]
fn damage_elsewhere_does_not_stop_a_part() -> Result<()> {
    let rock = rock(30_000);
    let (bytes, start) = (saved(&rock), payload(&rock));
    // The first chunk has the title's length and the grains' count.
    let file = open(flipped(&bytes, start + 100));
    assert_eq!(file.read_at::<Grain>("grains[4000]")?, grain(4_000));
    assert_eq!((file.read_at::<f64>("heat[29999]")?, file.read_at::<u64>("step")?), (29_999.0, 12));
    assert_eq!(kind(file.read_at::<Grain>("grains[3]")), ErrorKind::Damaged);
    assert!(file.check()?[0].path().starts_with("Rock.title, Rock.grains[0..2951]"), "{:?}", file.check()?);

    let heat = start + dt_core::packed_size((&rock.title, &rock.grains))? as usize + 16;
    let file = open(flipped(&bytes, heat + 8 * 15_000));
    assert_eq!(file.read_at::<Vec<Grain>>("grains")?, rock.grains);
    assert_eq!(file.read_at::<String>("note")?, "end");
    let error = file.read_at::<f64>("heat[15000]").unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::Damaged, "Rock.heat[15000]"));
    let first = ((heat + 8 * 15_000 - start) / 65_536 * 65_536 + start - heat) / 8;
    let [fault] = &file.check()?[..] else { panic!("one fault") };
    assert!(fault.path().starts_with(&format!("Rock.heat[{first}..")), "{fault}");
    assert_eq!(failure(file.read::<Rock>()), fault.to_string());
    assert_eq!(kind(file.read_at::<Vec<f32>>("heat")), ErrorKind::Damaged);
    Ok(())
}

#[test]
fn any_changed_byte_is_found_and_none_is_returned() -> Result<()> {
    let rock = rock(4);
    for bytes in [saved(&rock), framed(&rock)] {
        for at in 0..bytes.len() {
            let Ok(file) = dt_file::File::new(Cursor::new(flipped(&bytes, at)), &Config::new()) else {
                continue;
            };
            assert!(!file.check()?.is_empty(), "byte {at}");
            assert!(file.read_at::<Grain>("grains[3]").ok().is_none_or(|found| found == grain(3)));
            assert_eq!(file.read::<Rock>().ok(), (at >= framed(&rock).len()).then(|| rock.clone()));
        }
    }
    Ok(())
}

#[test]
fn a_file_that_is_cut_short_or_goes_on_says_so() -> Result<()> {
    let (bytes, frame) = (saved(&rock(4)), framed(&rock(4)));
    for len in 0..bytes.len() {
        match dt_file::File::new(Cursor::new(&bytes[..len]), &Config::new()) {
            Err(error) => assert!(error.kind() == ErrorKind::Truncated && len < frame.len()),
            Ok(file) => {
                assert_eq!(file.read_at::<Grain>("grains[3]")?, grain(3));
                assert_eq!((file.is_indexed(), file.check()?.len()), (false, usize::from(len > frame.len())));
            }
        }
    }
    assert_eq!(
        kind(dt_file::File::new(Cursor::new(frame.repeat(2)), &Config::new())),
        ErrorKind::TrailingBytes
    );
    assert!(failure(dt_file::open("no-such.dt")).starts_with("no-such.dt: "));
    Ok(())
}

#[test]
fn a_tag_in_a_damaged_chunk_is_known_from_the_index() -> Result<()> {
    let value: Result<Vec<u32>, u8> = Ok((0..50_000).collect());
    let start = framed(&value).len() - 4 - dt_core::packed_size(&value)? as usize;
    let file = open(flipped(&saved(&value), start + 100));
    assert_eq!(file.read_at::<u32>("::Ok.0[40000]")?, 40_000);
    Ok(())
}

#[test]
fn damage_at_either_end_of_a_list_names_its_elements() -> Result<()> {
    let cells = vec![0_u64; 10_000];
    let (bytes, end) = (saved(&cells), framed(&cells).len() - 4);
    for (at, elements) in [(end - 79_000, "[0..8191]"), (end - 1, "[8191..10000]")] {
        let faults = open(flipped(&bytes, at)).check()?;
        assert!(faults[0].path().ends_with(elements), "{faults:?}");
    }
    Ok(())
}
