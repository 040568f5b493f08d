//! Calls of MPI's type constructors, for both dt and mpi_pack.c to follow.

use dt_core::{Layout, Order, Result};

#[derive(Clone)]
pub enum Recipe {
    Float,
    Double,
    /// The count, the block's length and the stride in bytes.
    Hvector([usize; 3], Box<Self>),
    IndexedBlock(usize, Vec<i32>, Box<Self>),
    /// The sizes, the subsizes and the starts, in C order.
    Subarray([Vec<usize>; 3], Box<Self>),
    Resized(usize, Box<Self>),
    /// Each at its offset in bytes.
    Struct(Vec<(usize, Self)>),
    Contiguous(usize, Box<Self>),
}

impl Recipe {
    pub fn hvector(self, count: usize, block: usize, stride: usize) -> Self {
        Self::Hvector([count, block, stride], self.into())
    }

    pub fn indexed(self, block: usize, starts: impl IntoIterator<Item = usize>) -> Self {
        Self::IndexedBlock(block, starts.into_iter().map(|start| start as i32).collect(), self.into())
    }

    pub fn subarray(self, sizes: &[usize], subsizes: &[usize], starts: &[usize]) -> Self {
        Self::Subarray([sizes, subsizes, starts].map(Vec::from), self.into())
    }

    pub fn resized(self, extent: usize) -> Self {
        Self::Resized(extent, self.into())
    }

    pub fn contiguous(self, count: usize) -> Self {
        Self::Contiguous(count, self.into())
    }

    pub fn layout(&self) -> Result<Layout> {
        match self {
            Self::Float => Layout::of::<f32>(),
            Self::Double => Layout::of::<f64>(),
            Self::Hvector([count, block, stride], of) => {
                Layout::hvector(*count, *block, *stride, &of.layout()?)
            }
            Self::IndexedBlock(block, starts, of) => Layout::indexed_block(*block, starts, &of.layout()?),
            Self::Subarray([sizes, subsizes, starts], of) => {
                Layout::subarray(sizes, subsizes, starts, Order::C, &of.layout()?)
            }
            Self::Resized(extent, of) => Layout::resized(&of.layout()?, 0, *extent),
            Self::Struct(members) => {
                let offsets: Vec<_> = members.iter().map(|member| member.0).collect();
                let layouts: Result<Vec<_>> = members.iter().map(|member| member.1.layout()).collect();
                Layout::structure(&vec![1; offsets.len()], &offsets, &layouts?)
            }
            Self::Contiguous(count, of) => Layout::contiguous(*count, &of.layout()?),
        }
    }

    /// Its kind, how many arguments it has, those, and then the recipes that it is made of.
    pub fn numbers(&self) -> Vec<i32> {
        let (kind, arguments, parts): (usize, Vec<usize>, Vec<&Self>) = match self {
            Self::Float => (0, vec![], vec![]),
            Self::Double => (1, vec![], vec![]),
            Self::Hvector(arguments, of) => (2, arguments.into(), vec![of]),
            Self::IndexedBlock(block, starts, of) => (
                3,
                [*block].into_iter().chain(starts.iter().map(|&start| start as usize)).collect(),
                vec![of],
            ),
            Self::Subarray(lists, of) => (4, lists.concat(), vec![of]),
            Self::Resized(extent, of) => (5, vec![*extent], vec![of]),
            Self::Struct(members) => {
                (6, members.iter().map(|it| it.0).collect(), members.iter().map(|it| &it.1).collect())
            }
            Self::Contiguous(count, of) => (7, vec![*count], vec![of]),
        };
        let own = [kind, arguments.len()].into_iter().chain(arguments).map(|number| number as i32);
        own.chain(parts.into_iter().flat_map(Self::numbers)).collect()
    }
}
