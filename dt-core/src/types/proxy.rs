//! `#[datatype(with = ...)]`: any type, sent through a type of the user's.

use super::adapter::Adapter;
use crate::error::{Error, error};
use crate::type_map::TypeMap;
use crate::walk::{
    Arrival, Fidelity, Movable, Plain, Unpack, Visit, VisitMut, Walk, Walked, read_as, write_as,
};
use core::fmt::Display;
use core::marker::PhantomData;

/// A [`Datatype`](crate::Datatype) of any size that is sent in place of a `T`.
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

/// The adapter of a value that has the proxy `P`.
#[derive(Debug)]
pub struct Proxied<P>(PhantomData<P>);

#[cold]
fn refused(why: impl Display) -> Error {
    error!(InvalidValue, "{why}")
}

impl<T, P: Proxy<T>> Adapter<T, Movable> for Proxied<P> {
    type Marker = ();
    const MAP: TypeMap = TypeMap::proxied::<T>(<P as Walk>::MAP);

    #[inline]
    fn blank() -> T {
        P::blank_value()
    }

    #[inline]
    fn walk<V: Visit>(value: &T, v: &mut V, at: V::At, _: Movable) -> Walked<V::At> {
        let convert = || P::from_value(value).map_err(refused);
        if const { <P as Walk>::MAP.facts.fixed } {
            write_as(v, at, convert())
        } else {
            v.converted::<P, Plain>(at, Fidelity::Loose, (), convert)
        }
    }

    #[inline]
    fn walk_mut<V: VisitMut>(
        value: &mut T,
        v: &mut V,
        at: V::At,
        Movable(movable): Movable,
    ) -> Walked<V::At> {
        if const { <P as Walk>::MAP.facts.fixed } {
            return read_as(v, at, value, |proxy: P| proxy.into_value().map_err(refused));
        }
        v.buffered::<P, Plain>(at, Arrival { fidelity: Fidelity::Loose, movable }, (), |proxy, _| {
            *value = proxy.into_value().map_err(refused)?;
            Ok(())
        })
    }
}
