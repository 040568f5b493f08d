//! Buffered values and other containers, in each way that a value travels.

#[path = "../../../../tests/common/decimal.rs"]
mod decimal;
#[path = "../../../../tests/common/samples.rs"]
mod samples;

use crate::on_ranks;
use decimal::Decimal;
use dt_core::{ByteOrder, Datatype};
use dt_mpi::Comm;
use mpi::traits::Communicator;
use samples::Samples;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

#[derive(Datatype, Clone, Debug, PartialEq)]
struct Block {
    fields: HashMap<String, Vec<f64>>,
    shared: Arc<[f64]>,
    name: Box<str>,
    deque: VecDeque<f64>,
    #[datatype(with = Decimal)]
    ids: Vec<u32>,
    samples: Samples,
    set: BTreeSet<u32>,
}

/// Its buffers of doubles have `doubles` elements, and its other parts `others`.
fn block(seed: u32, doubles: u32, others: u32) -> Block {
    let numbers = || (0..doubles).map(|index| f64::from(index + seed));
    let mut deque = VecDeque::from_iter(numbers());
    deque.rotate_left(doubles as usize / 3);
    Block {
        fields: ["u", "v"].into_iter().map(|name| (name.into(), numbers().collect())).collect(),
        shared: numbers().collect(),
        name: "é".repeat(others as usize).into(),
        deque,
        ids: (seed..seed + others).collect(),
        samples: Samples(numbers().collect()),
        set: (seed..seed + others).collect(),
    }
}

#[test]
fn they_arrive_small_in_pieces_and_with_no_copy() {
    on_ranks(2, |world| {
        let comm = &Comm::new(world)?;
        for (doubles, others) in [(3, 3), (3, 40_000), (20_000, 3), (20_000, 40_000)] {
            let value = block(1, doubles, others);
            for order in [ByteOrder::Big, ByteOrder::Little] {
                let comm = comm.byte_order(order);
                if world.rank() == 0 {
                    (0..2).try_for_each(|_| comm.send(&value, 1, 0))?;
                    continue;
                }
                assert!(comm.receive::<Block>(0, 0)?.0 == value);
                let old = block(2, doubles, 5);
                let mut target = old.clone();
                comm.receive_into(&mut target, 0, 0)?;
                assert!(target == value && old == block(2, doubles, 5));
            }
        }
        Ok(())
    });
}
