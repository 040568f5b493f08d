#![allow(unsafe_code)]

#[path = "../../../../tests/common/cases.rs"]
mod cases;

use crate::{failure, is_rank, launch, on_ranks, run_rank};
use dt_core::{ByteOrder, Config, Datatype, ErrorKind, Layout};
use dt_mpi::MpiDatatype;
use mpi::datatype::{AsDatatype, Pointer};
use mpi::ffi;
use mpi::traits::*;
use std::fmt::Debug;

/// Sends all but the last of four values with plain rsmpi calls. The last must stay as it was.
fn exchange<T: dt_core::Pack + Copy + Debug + PartialEq + 'static>(
    world: &impl Communicator,
    sent: T,
    old: T,
) -> dt_core::Result<()> {
    let (datatype, mut values) = (MpiDatatype::of::<T>()?, [old; 4]);
    if world.rank() == 0 {
        world.process_at_rank(1).send(&datatype.buffer(&[sent; 4], 3)?);
    } else {
        world.process_at_rank(0).receive_into(&mut datatype.buffer_mut(&mut values, 3)?);
        assert_eq!(values, [sent, sent, sent, old]);
    }
    Ok(())
}

/// rsmpi's own derive loses data on the first of these, and writes past the slice on the second.
#[test]
fn extents_are_exact() {
    #[derive(Datatype, Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(32))]
    struct Aligned([f64; 3]);
    #[derive(Datatype, Clone, Copy, Debug, PartialEq)]
    #[repr(C, packed)]
    struct Packed(f64, u8);
    type Alias = [u16; 3];
    #[derive(Datatype, Clone, Copy, Debug, PartialEq)]
    struct Generic<T>(u8, T, Alias, #[datatype(skip)] u8);
    on_ranks(2, |world| {
        exchange(world, Aligned([1.0, 2.0, 3.0]), Aligned([0.0; 3]))?;
        exchange(world, Packed(1.5, 2), Packed(0.0, 0))?;
        exchange(world, Generic(1, 2.5, [3; 3], 9), Generic(0, 0.0, [0; 3], 9))
    });
}

#[test]
fn mpi_never_writes_what_could_be_invalid() {
    on_ranks(2, |world| {
        let (flagged, mut values) = (MpiDatatype::of::<(u8, bool)>()?, [(1_u8, true)]);
        assert!(failure(flagged.buffer_mut(&mut values, 1)).starts_with("MPI could write an invalid bool"));
        assert_eq!(world.pack(&flagged.buffer(&values, 1)?), [1, 1]);
        assert_eq!(
            MpiDatatype::of::<u8>()?.buffer_mut(&mut [true], 1).unwrap_err().kind(),
            ErrorKind::Layout
        );
        assert_eq!(
            MpiDatatype::of::<u8>()?.buffer_mut(&mut [0_u8], 2).unwrap_err().kind(),
            ErrorKind::Layout
        );
        assert_eq!(MpiDatatype::of::<Vec<u8>>().unwrap_err().kind(), ErrorKind::Layout);

        let (bytes, empty, mut none) = (MpiDatatype::of::<u8>()?, Vec::<u8>::new(), Vec::<u8>::new());
        world.all_to_all_into(&bytes.buffer(&empty, 0)?, &mut bytes.buffer_mut(&mut none, 0)?);
        Ok(())
    });
}

#[test]
fn datatypes_are_cached_and_outlive_mpi_quietly() {
    let mut kept = None;
    on_ranks(2, |_| {
        let datatype = kept.insert(MpiDatatype::of::<(u8, f64)>()?);
        assert_eq!(datatype.as_raw(), MpiDatatype::of::<(u8, f64)>()?.as_raw());
        let huge = Layout::vector(
            3_000_000_000_u64,
            1,
            2,
            &Layout::contiguous((1 << 30) + 1, &Layout::of::<u8>()?)?,
        )?;
        let (mut size, datatype) = (0, MpiDatatype::from_layout(&huge)?);
        // SAFETY: the datatype is alive.
        unsafe { ffi::MPI_Type_size_x(datatype.as_raw(), &mut size) };
        assert_eq!(size as u64, huge.size());
        std::mem::forget(datatype);
        Ok(())
    });
    assert_eq!(MpiDatatype::of::<u8>().unwrap_err().kind(), ErrorKind::Mpi);
}

#[test]
fn mpi_packs_exported_layouts_as_we_do() {
    on_ranks(2, |world| {
        let is_open_mpi = mpi::environment::library_version().unwrap().starts_with("Open MPI");
        for case in cases::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/layout-cases.jsonl")) {
            let (layout, count) = (cases::build(&case["layout"])?, case["count"].as_u64().unwrap() as usize);
            let ((memory, origin), datatype) =
                (cases::memory(&layout, count), MpiDatatype::from_layout(&layout)?);
            let (mut lb, mut extent) = (0, 0);
            // SAFETY: the datatype is alive.
            unsafe { ffi::MPI_Type_get_extent(datatype.as_raw(), &mut lb, &mut extent) };
            assert_eq!([lb as i64, extent as i64], [layout.lb(), layout.extent()], "{}", case["name"]);

            let shifted =
                Layout::resized(&Layout::hindexed_block(1, &[origin], &layout)?, 0, layout.extent())?;
            let (view, buffer) =
                (shifted.view(&memory, count)?, MpiDatatype::from_layout(&shifted)?.buffer(&memory, count)?);
            let (native, portable) =
                (Config::new().byte_order(ByteOrder::NATIVE).pack(&view)?, dt_core::pack(&view)?);
            if native.is_empty() {
                continue;
            }
            assert_eq!(world.pack(&buffer), native, "{}", case["name"]);
            // MPICH's external32 dies on structs of mixed types.
            if is_open_mpi {
                let (mut theirs, mut end, datatype) = (vec![0_u8; portable.len()], 0, buffer.as_datatype());
                let (out, room) = (theirs.as_mut_ptr().cast(), theirs.len() as _);
                // SAFETY: the buffer has been checked, and the output has its packed size.
                unsafe {
                    ffi::MPI_Pack_external(
                        c"external32".as_ptr(),
                        buffer.pointer(),
                        buffer.count(),
                        datatype.as_raw(),
                        out,
                        room,
                        &mut end,
                    )
                };
                assert_eq!(theirs, portable, "{}", case["name"]);
            }
        }
        Ok(())
    });
}

#[test]
fn a_c_rank_exchanges_structs_with_ours() {
    /// The compiler chooses this layout; only the order of the fields has to be C's.
    #[derive(Datatype, Clone, Copy, Debug, Default, PartialEq)]
    struct Particle {
        pos: [f64; 3],
        mass: f32,
        id: i32,
        kind: u8,
    }
    if !is_rank() {
        let (mpicc, program) =
            (std::env::var("MPICC").unwrap_or("mpicc".into()), concat!(env!("CARGO_TARGET_TMPDIR"), "/peer"));
        assert!(
            std::process::Command::new(mpicc)
                .args(["tests/ranks/datatype/peer.c", "-o", program])
                .status()
                .unwrap()
                .success()
        );
        return launch(1, &[":", "-n", "1", program]);
    }
    run_rank(mpi::Threading::Single, |world| {
        let particle = |id: i32, mass| Particle { pos: [0.5, 1.5, f64::from(id.abs())], mass, id, kind: 200 };
        let (sent, expected): (Vec<_>, Vec<_>) =
            (0..100).map(|id| (particle(id, 1.25), particle(-id, 2.5))).unzip();
        let (c, datatype, mut received) =
            (world.process_at_rank(1), MpiDatatype::of::<Particle>()?, [Particle::default(); 100]);
        c.send(&datatype.buffer(&sent, 100)?);
        c.receive_into(&mut datatype.buffer_mut(&mut received, 100)?);
        assert_eq!(received[..], expected);
        c.send(&dt_core::pack(dt_core::items(&sent))?);
        assert_eq!(dt_core::unpack::<[Particle; 100]>(&c.receive_vec().0)?[..], expected);
        Ok(())
    });
}
