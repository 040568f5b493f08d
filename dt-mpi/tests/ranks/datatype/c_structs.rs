//! C structs over a `Comm`, and values with sub-buffers as buffers of plain calls.
#![allow(unsafe_code)]
#![allow(clippy::undocumented_unsafe_blocks, reason = "every pointer here is to a live buffer of its length")]

#[path = "../../../../tests/common/c_data.rs"]
#[allow(dead_code, reason = "other tests use the rest")]
mod c_data;
#[path = "../../../../tests/common/c_shapes.rs"]
mod c_shapes;

use crate::{failure, on_ranks, tile};
use c_data::{Data, REGION, Region, SafeData, buffers};
use c_shapes::{Few, MALLOC, Point, Shapes, safe};
use dt_core::{Allocated, ByteOrder, Config, Datatype, ErrorKind, Result, Source, Target, raw, raw_mut};
use dt_mpi::{Comm, MpiDatatype};
use mpi::collective::SystemOperation;
use mpi::datatype::AsDatatype;
use mpi::ffi;
use mpi::traits::*;
use std::sync::Arc;

#[test]
fn a_channel_allocates_a_c_struct() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        // The threshold decides whether the planes come with no copy.
        for threshold in [1, 1 << 20] {
            let (channel, mut planes) = (comm.zero_copy_threshold(threshold), buffers());
            let (mut data, mut shapes) = (Allocated::<Data>::new(MALLOC), Allocated::<Shapes>::new(MALLOC));
            let mut large = safe::shapes();
            large.samples = safe::Samples { values: vec![0.5; 999], n: 999, weights: None, errors: None };
            let sent = Data::new(REGION, &mut planes);
            if world.rank() == 0 {
                channel.send(unsafe { raw(&sent) }, 1, 0)?;
                channel.send(&large, 1, 0)?;
                dt_core::copy(&large, &mut shapes)?;
            } else {
                channel.receive_into(&mut data, 0, 0)?;
                channel.receive_into(&mut shapes, 0, 0)?;
                assert_eq!(dt_core::pack(&data)?, dt_core::pack(unsafe { raw(&sent) })?);
                assert_eq!(dt_core::pack(&shapes)?, dt_core::pack(&large)?);
                shapes = Allocated::new(MALLOC);
            }
            channel.broadcast(&mut shapes, 0)?;
            assert_eq!(dt_core::pack(&shapes)?, dt_core::pack(&large)?);
        }
        Ok(())
    });
}

/// Sends a source to a target of this rank with plain calls.
fn plainly(world: &impl Communicator, source: impl Source, target: impl Target) -> Result<()> {
    let (sent, this) = (MpiDatatype::borrow(source)?, world.this_process());
    MpiDatatype::borrow_mut(target, |buffer| {
        _ = mpi::point_to_point::send_receive_into(&sent, &this, buffer, &this)
    })
}

/// What MPI takes from a source, in native order.
fn seen(world: &impl Communicator, buffer: &impl Buffer, size: u64) -> Vec<u8> {
    let (this, mut bytes) = (world.this_process(), vec![0_u8; size as usize]);
    mpi::point_to_point::send_receive_into(buffer, &this, &mut bytes[..], &this);
    bytes
}

#[test]
fn a_borrowed_value_has_the_bytes_of_its_message() {
    fn check<T: dt_core::Unpack + Clone + PartialEq + std::fmt::Debug>(
        world: &impl Communicator,
        value: T,
        mut old: T,
    ) -> Result<()> {
        let expected = Config::new().byte_order(ByteOrder::NATIVE).pack(&value)?;
        assert_eq!(seen(world, &MpiDatatype::borrow(&value)?, expected.len() as u64), expected);
        // With no message, or as the root of a broadcast, a target stays as it is.
        let before = old.clone();
        MpiDatatype::borrow_mut(&mut old, |_| ())?;
        assert_eq!(old, before);
        plainly(world, &value, &mut old)?;
        assert_eq!(old, value);
        Ok(())
    }
    #[derive(Datatype, Clone, Debug, PartialEq)]
    struct Narrow(#[datatype(wire = i16)] Vec<i64>, Option<char>, Box<(u8, f64)>);
    on_ranks(1, |world| {
        check(world, tile(1, 100), tile(2, 100))?;
        check(world, safe::shapes(), safe::shapes())?;
        check(world, vec![Point { x: 1, y: 2.0 }; 9], vec![Point::default(); 9])?;
        check(world, Arc::<[u16]>::from([1, 2]), Arc::from([3, 4]))?;
        check(
            world,
            Narrow(vec![-1; 3], Some('é'), (1, 2.0).into()),
            Narrow(vec![0; 3], Some('a'), Box::default()),
        )?;
        check(world, std::collections::BTreeMap::from([(1_u8, 2.5)]), [(9, 0.0)].into())?;
        check(world, (), ())?;
        let (rows, mut copy) = ([vec![1_u8, 2], vec![]], [vec![0_u8; 2], vec![]]);
        plainly(world, dt_core::items(&rows), dt_core::items_mut(&mut copy))?;
        assert_eq!(copy, rows);
        assert_eq!(MpiDatatype::borrow(&vec![1_u128]).unwrap_err().kind(), ErrorKind::Mpi);
        Ok(())
    });
}

#[test]
fn sub_buffers_are_not_copied() {
    on_ranks(1, |world| {
        let (mut sent, mut received) = (buffers(), [(); 5].map(|()| vec![0.0; 6]));
        let (data, mut target) =
            (Data::new(REGION, &mut sent), Data::new(Region { position: [0; 2], ..REGION }, &mut received));
        let (buffer, this, last) =
            (MpiDatatype::borrow(unsafe { raw(&data) })?, world.this_process(), target.extra.data);
        MpiDatatype::borrow_mut(unsafe { raw_mut(&mut target) }, |room| {
            mpi::point_to_point::send_receive_into(&buffer, &this, room, &this);
            assert_eq!(unsafe { *last }, 40.5, "MPI has written it before dt could");
        })?;
        assert_eq!((target.region, &received), (REGION, &sent));

        let points = vec![Point::default(); 1000];
        let (mut lb, mut extent, datatype) =
            (0, 0, MpiDatatype::borrow(dt_core::items(&points))?.as_datatype());
        unsafe { ffi::MPI_Type_get_true_extent(datatype.as_raw(), &mut lb, &mut extent) };
        assert_eq!((lb as usize, extent), (points.as_ptr().addr(), 8000));
        Ok(())
    });
}

#[test]
fn mpi_never_writes_a_length_a_bool_or_a_tag() {
    on_ranks(1, |world| {
        let (mut sent, mut received) = (buffers(), buffers());
        let turned = Data::new(Region { length: [3, 2], ..REGION }, &mut sent);
        let mut target = Data::new(REGION, &mut received);
        let error = failure(unsafe { plainly(world, raw(&turned), raw_mut(&mut target)) });
        assert!(error.contains("on the wire but"), "{error}");
        assert_eq!(target.region, REGION);

        let mut safe: SafeData = dt_core::unpack(&dt_core::pack(unsafe { raw(&target) })?)?;
        let shorter = Data::new(Region { length: [1, 1], ..REGION }, &mut sent);
        let error = failure(plainly(world, unsafe { raw(&shorter) }, &mut safe));
        assert_eq!(error, "SafeData.planes.data1: len is 1 but the Vec holds 6 (at byte 16)");

        let mut flags = vec![false; 2];
        plainly(world, &vec![0_u8, 7], &mut flags)?;
        assert_eq!(flags.iter().map(|&flag| u8::from(flag)).collect::<Vec<_>>(), [0, 1]);
        assert_eq!(plainly(world, &(7_u8, 0_u8), &mut Some(1_u8)).unwrap_err().kind(), ErrorKind::Mismatch);
        assert_eq!(
            plainly(world, &vec![0xd800_u32], &mut vec!['a']).unwrap_err().kind(),
            ErrorKind::InvalidValue
        );
        assert_eq!(
            plainly(world, &vec![0xff_u8], &mut String::from("a")).unwrap_err().kind(),
            ErrorKind::InvalidText
        );
        assert_eq!(plainly(world, &vec![1_u8], &mut vec![0_u8; 2]).unwrap_err().kind(), ErrorKind::Mismatch);

        let few = Few { n: 2, d: [1.0, 2.0, 0.0, 0.0], m: 1, ..Few::default() };
        let mut copy = Few { d: [0.0; 4], ..few };
        plainly(world, &few, &mut copy)?;
        assert_eq!(copy, few);
        #[derive(Datatype)]
        struct Short(u8, #[datatype(len = self.0)] [u8; 4]);
        assert!(plainly(world, &Short(1, [1; 4]), &mut Short(2, [0; 4])).is_err());
        Ok(())
    });
}

#[test]
fn a_scalar_has_mpis_own_datatype() {
    #[derive(Datatype)]
    enum Loose {
        A,
        B,
    }
    on_ranks(2, |world| {
        let (datatype, mut sum) = (MpiDatatype::of::<f64>()?, [0.0; 2]);
        world.all_reduce_into(
            &datatype.buffer(&[1.5, 2.0], 2)?,
            &mut datatype.buffer_mut(&mut sum, 2)?,
            SystemOperation::sum(),
        );
        assert_eq!(sum, [3.0, 4.0]);
        assert_eq!(MpiDatatype::of::<bool>()?.as_raw(), bool::equivalent_datatype().as_raw());
        assert_eq!(MpiDatatype::of::<i16>()?.as_raw(), i16::equivalent_datatype().as_raw());
        assert_ne!(MpiDatatype::of::<[i16; 2]>()?.as_raw(), i16::equivalent_datatype().as_raw());
        assert!(failure(MpiDatatype::of::<Loose>()).contains("give it `#[repr(i32)]`"));
        Ok(())
    });
}
