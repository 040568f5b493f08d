//! Runs each case of tests/data/layout-cases.jsonl, or of the file that `DT_LAYOUT_CASES` names.

use crate::common;
use crate::common::{cases, config, hex};
use dt_core::{ByteOrder, ErrorKind, Result};
use serde_json::Value;

fn run(case: &Value) -> Result<()> {
    let (name, layout) = (&case["name"], cases::build(&case["layout"])?);
    let bounds = [layout.size() as i64, layout.lb(), layout.extent(), layout.true_lb(), layout.true_extent()];
    assert_eq!(
        bounds,
        ["size", "lb", "extent", "true_lb", "true_extent"].map(|key| case[key].as_i64().unwrap()),
        "{name}"
    );

    let count = case["count"].as_u64().unwrap() as usize;
    let ((memory, origin), expected) =
        (cases::memory(&layout, count), hex(case["swapped"].as_str().unwrap()));
    let swapped =
        config(if ByteOrder::NATIVE == ByteOrder::Big { ByteOrder::Little } else { ByteOrder::Big });

    let view = layout.view_at(&memory, origin, count)?;
    assert_eq!(swapped.pack(&view)?, expected, "{name}");
    for window in [1, 3, 7, 64] {
        assert_eq!(
            common::pack_in_pieces(swapped.packer(&view), window),
            expected,
            "{name}, in pieces of {window}"
        );
    }

    for window in [expected.len().max(1), 1, 5] {
        // No byte of the memory is 255.
        let mut target = vec![255; memory.len()];
        let view = match layout.view_mut_at(&mut target, origin, count) {
            Err(error) if case["overlaps"] == true && error.kind() == ErrorKind::Layout => return Ok(()),
            view => view?,
        };
        assert_eq!(case["overlaps"], false, "{name} must be refused");
        let mut unpacker = swapped.unpacker_into(view);
        expected.chunks(window).try_for_each(|piece| unpacker.unpack(piece).map(drop))?;
        unpacker.finish()?;
        let written: Vec<_> = target.iter().zip(&memory).filter(|&(&new, _)| new != 255).collect();
        assert!(written.len() == expected.len() && written.iter().all(|(new, old)| new == old), "{name}");
        assert_eq!(swapped.pack(layout.view_at(&target, origin, count)?)?, expected, "{name}");
    }
    Ok(())
}

#[test]
fn every_case() {
    let path = std::env::var("DT_LAYOUT_CASES").unwrap_or_else(|_| "tests/data/layout-cases.jsonl".into());
    let cases = cases::read(&path);
    for case in &cases {
        run(case).unwrap_or_else(|error| panic!("{}: {error}", case["name"]));
    }
    println!("{} cases ran", cases.len());
}
