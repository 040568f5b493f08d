//! The arrays that a step of a plan takes.

use dt_core::{Config, Layout, Result, Unpack};
use std::any::{TypeId, type_name};
use std::fmt;
use std::ops::AddAssign;

/// Arrays to send from: a `&[T]`, a `&Vec<T>` or a `&[T; N]`, or a tuple, an array or a `Vec` of those.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a `&` to an array, or a tuple of those")]
pub trait Arrays: Each<Packed> {}

/// Arrays to fill: the same as [`Arrays`], with `&mut`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a `&mut` to an array, or a tuple of those")]
pub trait ArraysMut: Each<Filled> {}

/// Arrays to add to: the same as [`ArraysMut`]. One whose elements have no `+=` goes through [`combining`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `&mut` to an array of elements with `+=`, or a tuple of those",
    note = "for other elements, pass `dt_mpi::combining(&mut array, |old, new| ..)`"
)]
pub trait Sums: Each<Added> {}

impl<A: Each<Packed>> Arrays for A {}
impl<A: Each<Filled>> ArraysMut for A {}
impl<A: Each<Added>> Sums for A {}

/// An array for [`Plan::finish_backwards`](crate::Plan::finish_backwards), with what to do instead of `+=`.
pub struct Combining<'a, T, F>(&'a mut [T], F);

/// Has a plan that runs backwards call `operation` with each element and each of its ghosts.
///
/// ```
/// # fn run(plan: &mut dt_mpi::Plan, forces: &mut [[f64; 3]]) -> dt_core::Result<()> {
/// plan.start_backwards(&*forces)?;
/// plan.finish_backwards(dt_mpi::combining(forces, |sum, term| (0..3).for_each(|axis| sum[axis] += term[axis])))?;
/// # Ok(()) }
/// ```
pub fn combining<T, F: FnMut(&mut T, T)>(array: &mut [T], operation: F) -> Combining<'_, T, F> {
    Combining(array, operation)
}

impl<T, F> fmt::Debug for Combining<'_, T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Combining").finish_non_exhaustive()
    }
}

// Other crates cannot name what follows.

#[derive(Debug)]
pub enum Packed {}
#[derive(Debug)]
pub enum Filled {}
#[derive(Debug)]
pub enum Added {}

/// What an array must be at every step.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    element: TypeId,
    name: fn() -> &'static str,
    len: usize,
}

impl Kind {
    #[inline]
    pub(super) fn of<T: 'static>(array: &[T]) -> Self {
        Self { element: TypeId::of::<T>(), name: type_name::<T>, len: array.len() }
    }
}

impl PartialEq for Kind {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.element, self.len) == (other.element, other.len)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} elements of {}", self.len, (self.name)())
    }
}

/// All of one array that goes to one peer, or that comes from it.
#[derive(Debug)]
pub struct Share {
    pub(super) whole: Layout,
    /// The same in parts, of which no one overlaps itself unless the user's layout does.
    pub(super) routes: Vec<Layout>,
    /// Where it lies in its message.
    pub(super) bytes: std::ops::Range<usize>,
}

pub trait Array {
    fn kind(&self) -> Kind;

    /// Packs a share into its bytes, or takes it from them.
    fn convert(&mut self, share: &Share, config: &Config, bytes: &mut [u8]) -> Result<()>;
}

pub trait Each<Use> {
    fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()>;
}

impl<T: Unpack + 'static> Array for &[T] {
    fn kind(&self) -> Kind {
        Kind::of(self)
    }

    fn convert(&mut self, share: &Share, config: &Config, bytes: &mut [u8]) -> Result<()> {
        config.pack_into(share.whole.view(self, 1)?, bytes).map(drop)
    }
}

impl<T: Unpack + 'static> Array for &mut [T] {
    fn kind(&self) -> Kind {
        Kind::of(self)
    }

    fn convert(&mut self, share: &Share, config: &Config, bytes: &mut [u8]) -> Result<()> {
        config.unpack_into(share.whole.view_mut(self, 1)?, bytes).map(drop)
    }
}

impl<T: Unpack + 'static, F: FnMut(&mut T, T)> Array for Combining<'_, T, F> {
    fn kind(&self) -> Kind {
        Kind::of(self.0)
    }

    fn convert(&mut self, share: &Share, config: &Config, bytes: &mut [u8]) -> Result<()> {
        let mut used = 0;
        for route in &share.routes {
            used += config
                .unpack_into(dt_core::combine(route.view_mut(self.0, 1)?, &mut self.1), &bytes[used..])?;
        }
        Ok(())
    }
}

macro_rules! holders {
    ($([$($generics:tt)*] $holder:ty;)*) => {$(
        impl<T: Unpack + 'static, $($generics)*> Each<Packed> for &$holder {
            #[inline]
            fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()> {
                visit(&mut &self[..])
            }
        }

        impl<T: Unpack + 'static, $($generics)*> Each<Filled> for &mut $holder {
            #[inline]
            fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()> {
                visit(&mut &mut self[..])
            }
        }

        impl<T: Unpack + AddAssign + 'static, $($generics)*> Each<Added> for &mut $holder {
            #[inline]
            fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()> {
                visit(&mut Combining(&mut self[..], T::add_assign))
            }
        }
    )*};
}

holders! {
    [] [T];
    [] Vec<T>;
    [const N: usize] [T; N];
}

impl<T: Unpack + 'static, F: FnMut(&mut T, T)> Each<Added> for Combining<'_, T, F> {
    #[inline]
    fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()> {
        visit(self)
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty;)*) => {$(
        impl<Use, A: Each<Use>, $($generics)*> Each<Use> for $list {
            #[inline]
            fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()> {
                self.iter_mut().try_for_each(|arrays| arrays.each(visit))
            }
        }
    )*};
}

lists! {
    [] Vec<A>;
    [const N: usize] [A; N];
}

macro_rules! tuple {
    ($($field:tt $part:ident)*) => {
        impl<Use, $($part: Each<Use>),*> Each<Use> for ($($part,)*) {
            #[inline]
            fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()> {
                $(self.$field.each(visit)?;)*
                Ok(())
            }
        }
    };
}

crate::for_tuples!(tuple);
