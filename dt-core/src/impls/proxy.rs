//! `#[datatype(with = ...)]`: types of other crates, sent through a type of the user's.

use crate::describe::TypeMap;
use crate::error::{Result, error};
use crate::memory::bulk::codec;
use crate::walk::form::With;
use crate::walk::traits::{Unpack, Walk};
use crate::walk::visit::{Visit, VisitMut, Walked};
use core::fmt::Display;

/// A fixed-size [`Datatype`](crate::Datatype) that is sent in place of a `T`.
///
/// ```
/// use dt_core::{Datatype, Proxy};
/// use std::time::Duration;
///
/// #[derive(Datatype)]
/// struct Millis(u32);
///
/// impl Proxy<Duration> for Millis {
///     type Error = std::num::TryFromIntError;
///
///     fn from_value(value: &Duration) -> Result<Self, Self::Error> {
///         value.as_millis().try_into().map(Millis)
///     }
///     fn into_value(self) -> Result<Duration, Self::Error> {
///         Ok(Duration::from_millis(self.0.into()))
///     }
///     fn blank_value() -> Duration {
///         Duration::ZERO
///     }
/// }
///
/// #[derive(Datatype)]
/// struct Step(#[datatype(with = Millis)] Duration);
///
/// assert_eq!(dt_core::pack(&Step(Duration::from_secs(1)))?, [0, 0, 3, 232]);
/// assert!(dt_core::pack(&Step(Duration::MAX)).is_err());
/// # Ok::<(), dt_core::Error>(())
/// ```
pub trait Proxy<T>: Unpack {
    /// Why a value is refused. Its text becomes the message of an
    /// [`InvalidValue`](crate::ErrorKind::InvalidValue) error.
    type Error: Display;

    /// Converts for sending. A value may be converted more than once, and must give the same each time.
    fn from_value(value: &T) -> Result<Self, Self::Error>;

    /// Converts after receiving.
    fn into_value(self) -> Result<T, Self::Error>;

    /// Any `T`, to hold the place until the real one arrives.
    fn blank_value() -> T;
}

/// Sends the outcome of a conversion.
#[inline(always)]
pub(super) fn write_as<V: Visit, W: Walk>(v: &mut V, at: V::At, converted: Result<W>) -> Walked<V::At> {
    match converted {
        Ok(wire) => wire.walk(v, at, ()),
        Err(error) => Err(v.fail(at, 0, error)),
    }
}

/// Receives a `W` and converts it.
#[inline(always)]
pub(super) fn read_as<V: VisitMut, W: Walk, T>(
    v: &mut V,
    at: V::At,
    value: &mut T,
    convert: impl FnOnce(W) -> Result<T>,
) -> Walked<V::At> {
    let mut wire = W::blank();
    let at = wire.walk_mut(v, at, ())?;
    match convert(wire) {
        Ok(converted) => *value = converted,
        Err(error) => return Err(v.fail(at, W::MAP.facts.least as usize, error)),
    }
    Ok(at)
}

// SAFETY: the map is opaque, so the memory of `T` is only reached through the proxy's safe methods.
#[diagnostic::do_not_recommend]
unsafe impl<T, P: Proxy<T>> Walk<With<P>> for T {
    type Marker = ();
    const MAP: &'static TypeMap =
        &TypeMap::converted::<T>(<P as Walk>::MAP, true).with_codec(codec::<T, With<P>>());

    #[inline]
    fn blank() -> Self {
        P::blank_value()
    }

    #[inline]
    fn walk<V: Visit>(&self, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        write_as(v, at, P::from_value(self).map_err(|why| error!(InvalidValue, "{why}")))
    }

    #[inline]
    fn walk_mut<V: VisitMut>(&mut self, v: &mut V, at: V::At, (): ()) -> Walked<V::At> {
        read_as(v, at, self, |proxy: P| proxy.into_value().map_err(|why| error!(InvalidValue, "{why}")))
    }
}
