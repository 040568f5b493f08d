//! Values with sub-buffers as buffers for plain rsmpi calls, through a datatype of absolute addresses.
//!
//! Invariant: each entry of the datatype is a number in a borrowed sub-buffer, or is in a packed copy of
//! the rest of the value. Both outlive the buffer.
#![allow(unsafe_code)]

use super::build::absolute;
use super::export::MpiDatatype;
use super::handle::Handle;
use crate::sys;
use dt_core::transport::{Incoming, Outgoing, Scattered};
use dt_core::{Config, Result, Source, Target};
use mpi::datatype as rs;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::rc::Rc;

/// A value as a buffer for plain rsmpi calls, from [`MpiDatatype::borrow`] or
/// [`borrow_mut`](MpiDatatype::borrow_mut). `S` holds the borrow.
#[derive(Debug)]
pub struct Borrowed<S> {
    datatype: Rc<Handle>,
    _value: S,
}

/// Stands for the target of one call of [`MpiDatatype::borrow_mut`].
#[derive(Debug)]
pub struct Exclusive<'call>(PhantomData<&'call mut &'call ()>);

impl MpiDatatype {
    /// A buffer that sends a value with sub-buffers from where it lies.
    ///
    /// Its signature is that of the packed message: each count is an `MPI_UINT64_T`, and each tag its integer.
    /// Sub-buffers of numbers, or of structs of numbers, are not copied. All else is, now.
    ///
    /// ```
    /// # use dt_mpi::{MpiDatatype, mpi::traits::*};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let row = (7_i32, vec![0.5_f32; 1000]);
    /// world.process_at_rank(1).send(&MpiDatatype::borrow(&row)?);
    /// # Ok(()) }
    /// ```
    pub fn borrow<S: Source>(source: S) -> Result<Borrowed<Scattered<S>>> {
        let _entry = sys::enter()?;
        let value = Outgoing::new(source).scatter(&Config::new())?;
        Ok(Borrowed { datatype: absolute(value.layout())?.into(), _value: value })
    }

    /// Lends a target to `receive` as a buffer like that of [`borrow`](Self::borrow), and then checks what came.
    ///
    /// The target must have the sender's lengths, counts and tags. MPI writes numbers straight into its
    /// sub-buffers, and all else into a copy, which is unpacked afterwards. So a length that differs, or a
    /// bad tag, is an error.
    ///
    /// ```
    /// # use dt_mpi::{MpiDatatype, mpi::traits::*};
    /// # fn run(world: impl Communicator) -> dt_core::Result<()> {
    /// let mut row = (0_i32, vec![0.0_f32; 1000]);
    /// let status = MpiDatatype::borrow_mut(&mut row, |buffer| world.process_at_rank(0).receive_into(buffer))?;
    /// # Ok(()) }
    /// ```
    pub fn borrow_mut<R>(
        target: impl Target,
        receive: impl FnOnce(&mut Borrowed<Exclusive<'_>>) -> R,
    ) -> Result<R> {
        Incoming::new(target).overwrite(&dt_core::transport::by_value(&Config::new()), |layout| {
            let datatype = sys::enter().and_then(|_entry| absolute(layout))?.into();
            Ok(receive(&mut Borrowed { datatype, _value: Exclusive(PhantomData) }))
        })
    }
}

/// The datatype of a [`Borrowed`].
#[derive(Clone, Debug)]
pub struct Addresses(Rc<Handle>);

// SAFETY: the handle is a datatype that lives as long as `self` and MPI do.
unsafe impl mpi::traits::AsRaw for Addresses {
    type Raw = mpi::ffi::MPI_Datatype;

    fn as_raw(&self) -> Self::Raw {
        self.0.raw()
    }
}

impl rs::UncommittedDatatype for Addresses {
    type DuplicatedDatatype = rs::UserDatatype;
}

impl rs::Datatype for Addresses {}

// SAFETY: by the invariant, one of this datatype describes the buffer.
unsafe impl<S> rs::AsDatatype for Borrowed<S> {
    type Out = Addresses;

    fn as_datatype(&self) -> Addresses {
        Addresses(self.datatype.clone())
    }
}

// SAFETY: the datatype describes the whole value, so there is one.
unsafe impl<S> rs::Collection for Borrowed<S> {
    fn count(&self) -> i32 {
        1
    }
}

// SAFETY: the addresses are absolute, so the buffer is `MPI_BOTTOM`, which is null.
unsafe impl<S> rs::Pointer for Borrowed<S> {
    fn pointer(&self) -> *const c_void {
        std::ptr::null()
    }
}

// SAFETY: the addresses are absolute, so the buffer is `MPI_BOTTOM`, which is null.
unsafe impl rs::PointerMut for Borrowed<Exclusive<'_>> {
    fn pointer_mut(&mut self) -> *mut c_void {
        std::ptr::null_mut()
    }
}

// SAFETY: by the invariant, every entry is initialised and stays readable.
unsafe impl<S> rs::Buffer for Borrowed<S> {}

// SAFETY: only `borrow_mut` makes one, whose entries take any bytes and are used by nothing else until it
// returns. The lifetime is invariant, so the buffer cannot be swapped out of that call.
unsafe impl rs::BufferMut for Borrowed<Exclusive<'_>> {}
