//! The arrays that a step of a plan takes.

use crate::simulation::given::{Given, Shape};
use dt_core::transport::{Elements, ElementsMut, ReachMut};
use dt_core::{Config, Layout, Result, Unpack};
use std::any::{TypeId, type_name};
use std::fmt;
use std::ops::{AddAssign, Deref};

/// Arrays to send from: a `&` to a slice, a `Vec`, an array or an `ndarray` array; or a tuple, an array or a `Vec` of those.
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
pub struct Combining<'a, T, F>(Result<Given<&'a mut [T]>>, F);

/// Has a plan that runs backwards call `operation` with each element and each of its ghosts.
///
/// ```
/// # fn run(plan: &mut dt_mpi::Plan, forces: &mut [[f64; 3]]) -> dt_core::Result<()> {
/// plan.start_backwards(&*forces)?;
/// plan.finish_backwards(dt_mpi::combining(forces, |sum, term| (0..3).for_each(|axis| sum[axis] += term[axis])))?;
/// # Ok(()) }
/// ```
pub fn combining<'a, T, Way: 'a, F: FnMut(&mut T, T)>(
    array: &'a mut (impl ReachMut<T, Way> + ?Sized),
    operation: F,
) -> Combining<'a, T, F> {
    Combining(Given::new_mut(array.reach_mut()), operation)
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
#[derive(Clone, Debug)]
pub struct Kind {
    element: TypeId,
    name: fn() -> &'static str,
    len: usize,
    shape: Option<Shape>,
}

impl Kind {
    #[inline]
    pub(super) fn of<T: 'static>(array: &Given<impl Deref<Target = [T]>>) -> Self {
        Self {
            element: TypeId::of::<T>(),
            name: type_name::<T>,
            len: array.elements.len(),
            shape: array.shape.clone(),
        }
    }

    #[inline]
    pub(super) fn fits(&self, other: &Self) -> bool {
        let shapes = self.shape.as_ref().zip(other.shape.as_ref());
        (self.element, self.len) == (other.element, other.len)
            && shapes.is_none_or(|(ours, theirs)| ours == theirs)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} elements of {}", self.len, (self.name)())?;
        self.shape.iter().try_for_each(|shape| write!(f, " in the shape {shape:?}"))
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

    /// Packs a share into its bytes.
    fn pack(&mut self, _: &Share, _: &Config, _: &mut [u8]) -> Result<()> {
        Ok(())
    }

    /// Takes it from them.
    fn take(&mut self, _: &Share, _: &Config, _: &mut [u8]) -> Result<()> {
        Ok(())
    }

    /// Copies some of its elements to others.
    fn copy(&mut self, _from: &Layout, _to: &Layout) -> Result<()> {
        Ok(())
    }
}

pub trait Each<Use> {
    fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()>;
}

impl<T: Unpack + 'static> Array for Given<&[T]> {
    fn kind(&self) -> Kind {
        Kind::of(self)
    }

    fn pack(&mut self, share: &Share, config: &Config, bytes: &mut [u8]) -> Result<()> {
        config.pack_into(share.whole.view(self.elements, 1)?, bytes).map(drop)
    }
}

impl<T: Unpack + 'static> Array for Given<&mut [T]> {
    fn kind(&self) -> Kind {
        Kind::of(self)
    }

    fn pack(&mut self, share: &Share, config: &Config, bytes: &mut [u8]) -> Result<()> {
        config.pack_into(share.whole.view(self.elements, 1)?, bytes).map(drop)
    }

    fn take(&mut self, share: &Share, config: &Config, bytes: &mut [u8]) -> Result<()> {
        config.unpack_into(share.whole.view_mut(self.elements, 1)?, bytes).map(drop)
    }

    fn copy(&mut self, from: &Layout, to: &Layout) -> Result<()> {
        let (from, to) = Layout::view_pair(self.elements, from, to)?;
        dt_core::copy(from, to)
    }
}

impl<T: Unpack + 'static, F: FnMut(&mut T, T)> Array for (&mut Given<&mut [T]>, F) {
    fn kind(&self) -> Kind {
        Kind::of(self.0)
    }

    fn take(&mut self, share: &Share, config: &Config, bytes: &mut [u8]) -> Result<()> {
        let mut used = 0;
        for route in &share.routes {
            used += config.unpack_into(
                dt_core::combine(route.view_mut(self.0.elements, 1)?, &mut self.1),
                &bytes[used..],
            )?;
        }
        Ok(())
    }
}

impl<A: Elements<Element: Unpack + 'static> + ?Sized> Each<Packed> for &A {
    #[inline]
    fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()> {
        visit(&mut Given::new(*self)?)
    }
}

impl<A: ElementsMut<Element: Unpack + 'static> + ?Sized> Each<Filled> for &mut A {
    #[inline]
    fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()> {
        visit(&mut Given::new_mut(*self)?)
    }
}

impl<A: ElementsMut<Element: Unpack + AddAssign + 'static> + ?Sized> Each<Added> for &mut A {
    #[inline]
    fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()> {
        visit(&mut (&mut Given::new_mut(*self)?, A::Element::add_assign))
    }
}

impl<T: Unpack + 'static, F: FnMut(&mut T, T)> Each<Added> for Combining<'_, T, F> {
    #[inline]
    fn each(&mut self, visit: &mut impl FnMut(&mut dyn Array) -> Result<()>) -> Result<()> {
        visit(&mut (self.0.as_mut().map_err(|error| error.clone())?, &mut self.1))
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
