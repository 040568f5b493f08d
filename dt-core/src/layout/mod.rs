//! Run-time layouts: MPI's type constructors, and views of slices through them.

pub(crate) mod arrays;
mod bind;
pub(crate) mod constructors;
mod entries;
mod fit;
pub(crate) mod handle;
mod leaves;
#[cfg(feature = "ndarray")]
pub(crate) mod ndarray;
pub(crate) mod node;
mod overlap;
pub(crate) mod scattered;
mod transfer;
pub(crate) mod view;
pub(crate) mod whole;

pub(crate) use handle::Layout;
#[cfg(feature = "ndarray")]
pub(crate) use ndarray::{source, target};
pub(crate) use view::{ViewMut, Viewed};
pub(crate) use whole::WholeElements;
