//! Fixed-size types and layouts as real MPI datatypes.
#![allow(unsafe_code)]

use crate::error;
use crate::handles::{GROUP, Handle, Key, cached};
use crate::sys;
use dt_core::__private::transport::{Node, Part, Placed, tree};
use dt_core::type_map::{Kind, Scalar};
use dt_core::{Datatype, Error, Layout, Pack, Result, TypeMap};
use mpi::datatype::{self as rs, UserDatatype};
use mpi::ffi::{self, MPI_Datatype};
use mpi::traits::AsRaw;
use std::any::TypeId;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;

fn basic(scalar: Scalar) -> Result<MPI_Datatype> {
    // SAFETY: the constants are never written.
    Ok(unsafe {
        match scalar {
            Scalar::Bool => ffi::RSMPI_C_BOOL,
            Scalar::U8 => ffi::RSMPI_UINT8_T,
            Scalar::U16 | Scalar::F16 | Scalar::Bf16 => ffi::RSMPI_UINT16_T,
            Scalar::U32 | Scalar::Char => ffi::RSMPI_UINT32_T,
            Scalar::U64 => ffi::RSMPI_UINT64_T,
            Scalar::I8 => ffi::RSMPI_INT8_T,
            Scalar::I16 => ffi::RSMPI_INT16_T,
            Scalar::I32 => ffi::RSMPI_INT32_T,
            Scalar::I64 => ffi::RSMPI_INT64_T,
            Scalar::F32 => ffi::RSMPI_FLOAT,
            Scalar::F64 => ffi::RSMPI_DOUBLE,
            _ => return Err(error!(Mpi, "MPI has no basic type for {scalar}; send this through a Channel")),
        }
    })
}

fn no_basic_type(map: &TypeMap) -> Error {
    match map.kind() {
        Kind::Enum { .. } => error!(
            Mpi,
            "the compiler chooses the memory of {}; give it `#[repr(i32)]`, or another integer",
            map.name()
        ),
        _ => error!(Mpi, "MPI cannot convert {} as dt does; send this through a Channel", map.name()),
    }
}

/// MPI's own datatype for a layout, if that is just one scalar and MPI computes with it as Rust does.
fn predefined(layout: &Layout) -> Option<MPI_Datatype> {
    let Placed { offset: 0, node } = tree(layout).0? else { return None };
    let scalar = match node.part() {
        Part::Run(Scalar::F16 | Scalar::Bf16) => return None,
        Part::Run(scalar) => *scalar,
        Part::Leaf(map) if matches!(map.kind(), Kind::Scalar(Scalar::Bool)) => Scalar::Bool,
        _ => return None,
    };
    let width = scalar.width() as i64;
    (layout.size() == width as u64 && layout.lb() == 0 && layout.extent() == width)
        .then(|| basic(scalar).ok())?
}

/// The datatype of a layout of absolute addresses, for the buffer `MPI_BOTTOM`.
pub(crate) fn absolute(layout: &Layout) -> Result<Handle> {
    check_running()?;
    Ok(members(tree(layout).0.into_iter())?.commit())
}

fn check_running() -> Result<()> {
    if !sys::is_running() {
        return Err(error!(Mpi, "a datatype needs MPI to be initialised, and not finalised"));
    }
    Ok(())
}

/// `count` of something `stride` apart, in groups if an `int` cannot count them. `few` makes a group.
fn many(count: u64, stride: i64, few: &dyn Fn(u64) -> Handle) -> Handle {
    if count <= GROUP {
        return few(count);
    }
    let (groups, group, step) = (count / GROUP, few(GROUP), GROUP as i64 * stride);
    let whole = many(groups, step, &|groups| Handle::hvector(groups, 1, step, group.raw()));
    match count % GROUP {
        0 => whole,
        rest => Handle::structure(&[(0, whole), (groups as i64 * step, few(rest))]),
    }
}

fn build(node: &Node) -> Result<Handle> {
    Ok(match node.part() {
        Part::Run(scalar) => {
            let (basic, width) = (basic(*scalar)?, scalar.width() as u64);
            many(node.size() / width, width as i64, &|len| Handle::hvector(1, len, 0, basic))
        }
        Part::Leaf(map) => {
            Handle::hvector(1, 1, 0, basic(Node::leaf_scalar(map).ok_or_else(|| no_basic_type(map))?)?)
        }
        &Part::Repeat(count, stride, ref of) => {
            let of = build(of)?;
            many(count, stride, &|count| match stride {
                // Open MPI takes a stride of -1 to mean the extent.
                -1 => Handle::hindexed((0..count as i64).map(|index| (1, -index)), of.raw()),
                _ => Handle::hvector(count, 1, stride, of.raw()),
            })
        }
        Part::Gather(offsets, of) => {
            Handle::hindexed(offsets.iter().map(|&offset| (1, offset)), build(of)?.raw())
        }
        Part::List(entries) => members(entries.iter().map(|(_, entry)| entry))?,
    })
}

fn members<'a>(entries: impl Iterator<Item = &'a Placed>) -> Result<Handle> {
    Ok(Handle::structure(
        &entries.map(|entry| Ok((entry.offset, build(&entry.node)?))).collect::<Result<Vec<_>>>()?,
    ))
}

/// A committed MPI datatype, for plain rsmpi calls and for ranks that are written in C.
///
/// It is resized to the exact bounds, cached, and freed in time for `MPI_Finalize`. MPI does not
/// check types, so its messages carry no head and are not checked.
///
/// ```no_run
/// use dt_mpi::MpiDatatype;
/// use dt_mpi::mpi::traits::*;
///
/// #[derive(dt_core::Datatype, Clone, Copy, Default)]
/// #[repr(C)]
/// struct Cell { rho: f64, kind: u8 }
///
/// let universe = dt_mpi::mpi::initialize().unwrap();
/// let mut cells = [Cell::default(); 8];
/// let mut buffer = MpiDatatype::of::<Cell>()?.buffer_mut(&mut cells, 8)?;
/// universe.world().process_at_rank(0).broadcast_into(&mut buffer);
/// # Ok::<(), dt_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MpiDatatype {
    handle: Arc<Handle>,
    layout: Layout,
    /// Dropping it calls MPI, so it stays on the thread that made it.
    thread: PhantomData<*const ()>,
}

impl MpiDatatype {
    /// The datatype of a fixed-size type. That of a number or a `bool` is MPI's own, which reductions take.
    ///
    /// Fields with `wire` or `with`, 128-bit ones, and enums with no integer `repr` have none.
    pub fn of<T: Datatype + 'static>() -> Result<Self> {
        Self::new(Key::Type(TypeId::of::<T>()), Layout::of::<T>)
    }

    /// The datatype of a layout.
    pub fn from_layout(layout: &Layout) -> Result<Self> {
        Self::new(Key::Layout(tree(layout).1), || Ok(layout.clone()))
    }

    fn new(key: Key, layout: impl FnOnce() -> Result<Layout>) -> Result<Self> {
        check_running()?;
        let (layout, handle) = cached(key, || {
            let layout = layout()?;
            let reach = [layout.lb(), layout.extent(), layout.true_lb(), layout.true_extent()];
            if reach.into_iter().any(|bytes| isize::try_from(bytes).is_err()) {
                return Err(error!(Mpi, "the layout is larger than this host's addresses"));
            }
            let handle = match predefined(&layout) {
                Some(basic) => Handle::predefined(basic),
                None => members(tree(&layout).0.into_iter())?.resized(layout.lb(), layout.extent()).commit(),
            };
            Ok((Some(layout), handle))
        })?;
        Ok(Self {
            handle,
            layout: layout.ok_or_else(|| error!(Mpi, "the cache has no layout"))?,
            thread: PhantomData,
        })
    }

    /// `count` copies over a slice, to send. It is checked as [`Layout::view`] is.
    pub fn buffer<'a, T: Datatype + 'static>(&self, slice: &'a [T], count: usize) -> Result<Buffer<&'a [T]>> {
        self.layout.view(slice, count)?;
        self.over(slice, count)
    }

    /// `count` copies over a slice, to receive into. It is checked as [`Layout::view_mut`] is.
    ///
    /// MPI writes whatever arrives, so every entry must be a number: no `bool`, `char` or enum.
    pub fn buffer_mut<'a, T: Pack + 'static>(
        &self,
        slice: &'a mut [T],
        count: usize,
    ) -> Result<Buffer<&'a mut [T]>> {
        if tree(&self.layout).0.is_some_and(|tree| !tree.node.is_all_numbers()) {
            return Err(error!(
                Mpi,
                "MPI could write an invalid bool, char, enum or NonZero here; receive through a Channel"
            ));
        }
        self.layout.view_mut(slice, count)?;
        self.over(slice, count)
    }

    fn over<S>(&self, slice: S, count: usize) -> Result<Buffer<S>> {
        match i32::try_from(count) {
            Ok(count) if self.layout.extent() != -1 => Ok(Buffer { slice, count, datatype: self.clone() }),
            // Too many for an `int`, or the extent that Open MPI misreads.
            _ => Ok(Buffer {
                slice,
                count: 1,
                datatype: Self::from_layout(&Layout::contiguous(count, &self.layout)?)?,
            }),
        }
    }
}

// SAFETY: the handle is a datatype that lives as long as `self` and MPI do.
unsafe impl AsRaw for MpiDatatype {
    type Raw = MPI_Datatype;

    fn as_raw(&self) -> MPI_Datatype {
        self.handle.raw()
    }
}

impl rs::UncommittedDatatype for MpiDatatype {
    type DuplicatedDatatype = UserDatatype;
}

impl rs::Datatype for MpiDatatype {}

/// A slice with a datatype and a count, which plain rsmpi calls take as a buffer.
#[derive(Debug)]
pub struct Buffer<S> {
    slice: S,
    count: i32,
    datatype: MpiDatatype,
}

// SAFETY: `count` copies of this datatype have been checked against the slice.
unsafe impl<S> rs::AsDatatype for Buffer<S> {
    type Out = MpiDatatype;

    fn as_datatype(&self) -> MpiDatatype {
        self.datatype.clone()
    }
}

// SAFETY: as above.
unsafe impl<S> rs::Collection for Buffer<S> {
    fn count(&self) -> i32 {
        self.count
    }
}

// SAFETY: it is the origin that was checked. If the slice has no bytes, none is accessed.
unsafe impl<T, S: std::ops::Deref<Target = [T]>> rs::Pointer for Buffer<S> {
    fn pointer(&self) -> *const c_void {
        sys::address(self.slice.as_ptr(), size_of_val(&*self.slice) == 0)
    }
}

// SAFETY: as above.
unsafe impl<T> rs::PointerMut for Buffer<&mut [T]> {
    fn pointer_mut(&mut self) -> *mut c_void {
        sys::address(self.slice.as_mut_ptr(), size_of_val(self.slice) == 0)
    }
}

// SAFETY: every entry is an initialised field in the slice.
unsafe impl<T, S: std::ops::Deref<Target = [T]>> rs::Buffer for Buffer<S> {}

// SAFETY: besides, no two entries overlap, and each is a number, for which any bytes are valid.
unsafe impl<T> rs::BufferMut for Buffer<&mut [T]> {}
