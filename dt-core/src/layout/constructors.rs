//! MPI's constructors from counts, strides and displacements.

use super::handle::{Draft, Layout};
use super::node::overflow;
use crate::error::{Result, error};
use alloc::collections::BTreeMap;
use alloc::collections::btree_map::Entry;
use alloc::vec::Vec;

pub(super) fn signed(value: impl TryInto<i64>) -> Result<i64> {
    value.try_into().map_err(|_| overflow())
}

fn all_signed(values: &[impl TryInto<i64> + Copy]) -> Result<Vec<i64>> {
    // With no way out of the loop, it is vectorised.
    let mut all_fit = true;
    let all =
        values.iter().map(|&value| value.try_into().inspect_err(|_| all_fit = false).unwrap_or(0)).collect();
    if all_fit { Ok(all) } else { Err(overflow()) }
}

pub(super) fn unsigned(value: impl TryInto<i64>) -> Result<u64> {
    let value = signed(value)?;
    u64::try_from(value).map_err(|_| error!(Layout, "a count or size of {value} is negative"))
}

pub(super) fn same_len(lens: &[usize]) -> Result<()> {
    if lens.iter().all(|&len| len == lens[0]) {
        Ok(())
    } else {
        Err(error!(Layout, "the lists have different lengths: {lens:?}"))
    }
}

impl Layout {
    /// `count` copies, one extent apart.
    pub(super) fn copies(&self, count: u64) -> Result<Draft> {
        self.0.draft.repeat(count, self.extent().into())
    }

    /// Blocks of `len` copies, at displacements in `unit` bytes.
    fn equal_blocks(&self, len: u64, displacements: Vec<i64>, unit: i64) -> Result<Self> {
        self.copies(if displacements.is_empty() { 0 } else { len })?.gather(displacements, unit)?.finish()
    }

    /// The same, each with its own length.
    fn blocks(&self, lens: Vec<i64>, displacements: Vec<i64>, unit: i64) -> Result<Self> {
        same_len(&[lens.len(), displacements.len()])?;
        if let Some(&len) = lens.first().filter(|first| lens.iter().all(|len| len == *first)) {
            return self.equal_blocks(unsigned(len)?, displacements, unit);
        }
        // Blocks of one length share one tree.
        let mut by_len = BTreeMap::new();
        let place = |(len, displacement): (i64, i64)| {
            let block = match by_len.entry(len) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.copies(unsigned(len)?)?),
            };
            block.moved(i128::from(displacement) * i128::from(unit))
        };
        Draft::list(lens.into_iter().zip(displacements).map(place))?.finish()
    }

    fn strided(&self, count: u64, block_len: u64, stride: i128) -> Result<Self> {
        self.copies(if count == 0 { 0 } else { block_len })?.repeat(count, stride)?.finish()
    }

    /// `MPI_Type_contiguous`: `count` copies of `of`.
    pub fn contiguous(count: impl TryInto<i64>, of: &Self) -> Result<Self> {
        of.copies(unsigned(count)?)?.finish()
    }

    /// `MPI_Type_vector`: `count` blocks of `block_len` copies, `stride` extents apart.
    pub fn vector(
        count: impl TryInto<i64>,
        block_len: impl TryInto<i64>,
        stride: impl TryInto<i64>,
        of: &Self,
    ) -> Result<Self> {
        of.strided(
            unsigned(count)?,
            unsigned(block_len)?,
            i128::from(signed(stride)?) * i128::from(of.extent()),
        )
    }

    /// `MPI_Type_create_hvector`: a [`vector`](Self::vector) whose stride is in bytes.
    pub fn hvector(
        count: impl TryInto<i64>,
        block_len: impl TryInto<i64>,
        stride: impl TryInto<i64>,
        of: &Self,
    ) -> Result<Self> {
        of.strided(unsigned(count)?, unsigned(block_len)?, signed(stride)?.into())
    }

    /// `MPI_Type_indexed`: blocks of their own lengths, at displacements counted in extents.
    pub fn indexed(
        block_lens: &[impl TryInto<i64> + Copy],
        displacements: &[impl TryInto<i64> + Copy],
        of: &Self,
    ) -> Result<Self> {
        of.blocks(all_signed(block_lens)?, all_signed(displacements)?, of.extent())
    }

    /// `MPI_Type_create_hindexed`: [`indexed`](Self::indexed), with displacements in bytes.
    pub fn hindexed(
        block_lens: &[impl TryInto<i64> + Copy],
        displacements: &[impl TryInto<i64> + Copy],
        of: &Self,
    ) -> Result<Self> {
        of.blocks(all_signed(block_lens)?, all_signed(displacements)?, 1)
    }

    /// `MPI_Type_create_indexed_block`: [`indexed`](Self::indexed), with one length for all blocks.
    pub fn indexed_block(
        block_len: impl TryInto<i64>,
        displacements: &[impl TryInto<i64> + Copy],
        of: &Self,
    ) -> Result<Self> {
        of.equal_blocks(unsigned(block_len)?, all_signed(displacements)?, of.extent())
    }

    /// `MPI_Type_create_hindexed_block`: the same, with displacements in bytes.
    pub fn hindexed_block(
        block_len: impl TryInto<i64>,
        displacements: &[impl TryInto<i64> + Copy],
        of: &Self,
    ) -> Result<Self> {
        of.equal_blocks(unsigned(block_len)?, all_signed(displacements)?, 1)
    }

    /// `MPI_Type_create_struct`: blocks of their own layouts, at displacements in bytes.
    #[doc(alias = "struct")]
    pub fn structure(
        block_lens: &[impl TryInto<i64> + Copy],
        displacements: &[impl TryInto<i64> + Copy],
        of: &[Self],
    ) -> Result<Self> {
        same_len(&[block_lens.len(), displacements.len(), of.len()])?;
        let members = block_lens.iter().zip(displacements).zip(of);
        Draft::list(members.map(|((&len, &at), of)| of.copies(unsigned(len)?)?.moved(signed(at)?.into())))?
            .finish()
    }

    /// `MPI_Type_create_resized`: the same entries, with these bounds in bytes. Every layout built
    /// from the result inherits them as markers.
    pub fn resized(of: &Self, lb: impl TryInto<i64>, extent: impl TryInto<i64>) -> Result<Self> {
        of.0.draft.clone().resized(signed(lb)?, signed(extent)?.into())?.finish()
    }
}
