//! A cube of doubles goes from slabs along its first axis to slabs along its last.
#![allow(unsafe_code)]

use crate::race::Race;
use dt_core::{Layout, Order, Result};
use dt_mpi::{Grid, MpiDatatype};
use mpi::datatype::{Partition, PartitionMut};
use mpi::traits::*;

pub fn run(race: &Race) -> Result<()> {
    for side in [16, 128] {
        let (half, rank) = (side / 2, race.rank as usize);
        let before = Grid::new(&race.comm, [side; 3]).ranks([2, 1, 1])?.ghosts(0);
        let after = before.clone().ranks([1, 1, 2])?;
        let len = before.array_len();
        let from: Vec<f64> = (0..len).map(|nth| (rank * len + nth) as f64).collect();
        let expected: Vec<f64> =
            (0..len).map(|nth| (nth / half * side + rank * half + nth % half) as f64).collect();

        // What comes from a rank lies in one stretch, so nothing is unpacked.
        let (mut packed, counts, starts) = (vec![0.0; len], [len as i32 / 2; 2], [0, len as i32 / 2]);
        let mut by_hand = |to: &mut Vec<f64>| {
            let (lower, upper) = packed.split_at_mut(len / 2);
            for (row, (lower, upper)) in
                from.chunks(side).zip(lower.chunks_mut(half).zip(upper.chunks_mut(half)))
            {
                lower.copy_from_slice(&row[..half]);
                upper.copy_from_slice(&row[half..]);
            }
            race.world.all_to_all_varcount_into(
                &Partition::new(&packed, counts, starts),
                &mut PartitionMut::new(to, counts, starts),
            );
        };

        let part = |shape: [usize; 3], corner: [usize; 3]| {
            MpiDatatype::from_layout(&Layout::subarray(
                &shape,
                &[half, side, half],
                &corner,
                Order::C,
                &Layout::of::<f64>()?,
            )?)
        };
        let sent = [part(before.array_shape(), [0; 3])?, part(before.array_shape(), [0, 0, half])?];
        let received = [part(after.array_shape(), [0; 3])?, part(after.array_shape(), [half, 0, 0])?];
        let [sent, received] = [&sent, &received].map(|types| types.each_ref().map(AsRaw::as_raw));
        let mut by_subarrays = |to: &mut Vec<f64>| {
            let (ones, zeros, from, to) = ([1; 2], [0; 2], from.as_ptr().cast(), to.as_mut_ptr().cast());
            // SAFETY: each list has an entry for each rank, and the datatypes lie inside their arrays.
            unsafe {
                mpi::ffi::MPI_Alltoallw(
                    from,
                    ones.as_ptr(),
                    zeros.as_ptr(),
                    sent.as_ptr(),
                    to,
                    ones.as_ptr(),
                    zeros.as_ptr(),
                    received.as_ptr(),
                    race.world.as_raw(),
                )
            };
        };

        let mut prepared = race.comm.redistribution(&before, &from, &after, &expected)?;
        let rivals: [(&str, crate::race::Step<'_, Vec<f64>>); 2] =
            [("a hand-packed `MPI_Alltoallv`", &mut by_hand), ("`MPI_Alltoallw`", &mut by_subarrays)];
        for (name, rival) in rivals {
            race.row(
                &format!("transpose of {side}³, beside {name}"),
                &vec![0.0; len],
                &expected,
                &mut [
                    rival,
                    &mut |to| race.comm.redistribute(&before, &from, &after, to).unwrap(),
                    &mut |to| prepared.run(&from, to).unwrap(),
                ],
            );
        }
    }
    Ok(())
}
