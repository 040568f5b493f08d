//! The kinds of place whose fixed-size elements can be combined.

use crate::codec::{from_slice, to_slice};
use crate::config::{ByteOrder, Config};
use crate::error::{Error, Result, error};
use crate::layout::{ViewMut, Viewed, WholeElements};
use crate::parts::select::{Index, check_indices};
use crate::walk::{
    Flat, FlatMut, IntoMessage, Message, MessageMut, MessageType, Out, Plain, Value, Walk, atom, bulk,
};
use alloc::vec;

/// Elements in the order that they arrive for. Each has at least one packed byte.
pub trait Cells<T> {
    /// Whether the message has their count.
    const IS_COUNTED: bool;

    /// How many there are, unless they cannot be used.
    fn count(&self) -> Result<usize>;

    /// Fills `out` with them, from the `first` on.
    fn encode<const SWAP: bool>(&self, first: usize, out: &mut Out) -> Result<()>;

    /// Gives `change` each element from the `first` on, with its share of `bytes`.
    fn update(
        &mut self,
        first: usize,
        bytes: &[u8],
        change: impl FnMut(&mut T, &[u8]) -> Result<()>,
    ) -> Result<()>;
}

#[inline(always)]
pub(super) fn size<T: Walk>() -> usize {
    bulk::size::<T, Plain>()
}

fn config(swaps: bool) -> Config {
    Config::new().byte_order(ByteOrder::from_big(swaps != cfg!(target_endian = "big")))
}

/// Unpacks a fixed-size value from exactly its bytes.
#[inline(always)]
pub(super) fn decode<T: Walk, const SWAP: bool>(value: &mut T, bytes: &[u8]) -> Result<()> {
    if const { T::MAP.is_atom() } {
        atom::decode::<T, Plain, SWAP>(value, &bytes[..size::<T>()])
    } else {
        from_slice::<_, true>(&mut Value(value), &config(SWAP), bytes).map(drop)
    }
}

/// The reverse.
#[inline(always)]
fn encode<T: Walk, const SWAP: bool>(value: &T, bytes: &mut [u8]) -> Result<()> {
    if const { T::MAP.is_atom() } {
        atom::encode::<T, Plain, SWAP>(value, Out::new(&mut bytes[..size::<T>()]))
    } else {
        to_slice::<_, true>(&Value(value), &config(SWAP), bytes).map(drop)
    }
}

fn encode_each<'a, T: Walk + 'a, const SWAP: bool>(
    item: impl Fn(usize) -> &'a T,
    out: &mut Out,
) -> Result<()> {
    let mut bytes = vec![0; out.len()];
    for (nth, bytes) in bytes.chunks_exact_mut(size::<T>()).enumerate() {
        encode::<T, SWAP>(item(nth), bytes).map_err(|error| error.after((nth * size::<T>()) as u64))?;
    }
    bulk::copy(&bytes, out);
    Ok(())
}

/// A whole slice.
#[derive(Debug)]
pub struct Slice<'a, T, const IS_COUNTED: bool>(pub(super) &'a mut [T]);

impl<T: Walk, const IS_COUNTED: bool> Cells<T> for Slice<'_, T, IS_COUNTED> {
    const IS_COUNTED: bool = IS_COUNTED;

    fn count(&self) -> Result<usize> {
        Ok(self.0.len())
    }

    fn encode<const SWAP: bool>(&self, first: usize, out: &mut Out) -> Result<()> {
        encode_each::<T, SWAP>(|nth| &self.0[first + nth], out)
    }

    #[inline]
    fn update(
        &mut self,
        first: usize,
        bytes: &[u8],
        mut change: impl FnMut(&mut T, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.0[first..]
            .iter_mut()
            .zip(bytes.chunks_exact(size::<T>()))
            .try_for_each(|(old, new)| change(old, new))
    }
}

/// Those at some indices.
#[derive(Debug)]
pub struct Chosen<'a, T, I> {
    pub(super) slice: &'a mut [T],
    pub(super) indices: &'a [I],
}

impl<T: Walk, I: Index> Cells<T> for Chosen<'_, T, I> {
    const IS_COUNTED: bool = true;

    fn count(&self) -> Result<usize> {
        check_indices(self.indices, self.slice.len()).map(|()| self.indices.len())
    }

    fn encode<const SWAP: bool>(&self, first: usize, out: &mut Out) -> Result<()> {
        encode_each::<T, SWAP>(|nth| &self.slice[self.indices[first + nth].get()], out)
    }

    #[inline]
    fn update(
        &mut self,
        first: usize,
        bytes: &[u8],
        mut change: impl FnMut(&mut T, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut pairs = self.indices[first..].iter().zip(bytes.chunks_exact(size::<T>()));
        pairs.try_for_each(|(index, new)| change(&mut self.slice[index.get()], new))
    }
}

/// Those of a view.
#[derive(Debug)]
pub enum Through<'a, T> {
    /// Its scalars are all there is to an element, so those that are not lent as elements are taken out and put back
    /// through a small window.
    Scalars(Viewed<&'a mut [T]>),
    /// An element has more, such as a skipped field, so it is changed where it is.
    Elements(WholeElements<'a, T>),
    Refused(Error),
}

const WINDOW: usize = 2048;

impl<'a, T: Walk> Through<'a, T> {
    #[inline]
    pub(super) fn new(mut view: ViewMut<'a, T>) -> Self {
        if (&mut view).into_message().numbers_mut().is_some_and(|numbers| numbers.are::<T>()) {
            Self::Scalars(view.into_message())
        } else {
            Self::by_signature(view)
        }
    }

    fn by_signature(view: ViewMut<'a, T>) -> Self {
        let count = view.packed_size().checked_div(T::MAP.facts.least).unwrap_or(0) as usize;
        let not_whole =
            || error!(Layout, "a view to combine into must be of whole elements of {}", T::MAP.name());
        if MessageType::Items(T::MAP, count).signature() != (&view).into_message().message_type().signature()
        {
            Self::Refused(not_whole())
        } else if !T::MAP.facts.permutes && T::MAP.is_converted() {
            Self::Refused(error!(
                Layout,
                "a view would put the old values through their `wire` or `with`; use combine_at"
            ))
        } else if T::MAP.facts.lingers {
            WholeElements::new(view).map_or_else(|| Self::Refused(not_whole()), Self::Elements)
        } else {
            Self::Scalars(view.into_message())
        }
    }

    fn scalars(&self) -> Result<&Viewed<&'a mut [T]>> {
        match self {
            Self::Scalars(view) => Ok(view),
            Self::Elements(elements) => Ok(elements.scalars()),
            Self::Refused(error) => Err(error.clone()),
        }
    }
}

impl<T: Walk> Cells<T> for Through<'_, T> {
    const IS_COUNTED: bool = false;

    fn count(&self) -> Result<usize> {
        Ok(self.scalars()?.size() as usize / size::<T>())
    }

    fn encode<const SWAP: bool>(&self, first: usize, out: &mut Out) -> Result<()> {
        self.scalars()?.encode((first * size::<T>()) as u64, out, SWAP)
    }

    #[inline]
    fn update(
        &mut self,
        first: usize,
        bytes: &[u8],
        mut change: impl FnMut(&mut T, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let view = match self {
            Self::Scalars(view) => view,
            Self::Elements(elements) => {
                let mut arrived = (first..).zip(bytes.chunks_exact(size::<T>()));
                return arrived.try_for_each(|(nth, new)| change(elements.get_mut(nth), new));
            }
            Self::Refused(error) => return Err(error.clone()),
        };
        let mut outcome = Ok(());
        let in_place = |old: &mut T, new: &[u8]| {
            if outcome.is_ok()
                && let Err(error) = change(old, new)
            {
                outcome = Err(error);
            }
        };
        if view.numbers_mut().is_some_and(|numbers| numbers.each_element(bytes, in_place)) {
            return outcome;
        }
        let (mut small, mut large) =
            ([0; WINDOW], vec![0; if size::<T>() > WINDOW { size::<T>() } else { 0 }]);
        let window =
            if large.is_empty() { &mut small[..WINDOW - WINDOW % size::<T>()] } else { &mut large[..] };
        let mut offset = (first * size::<T>()) as u64;
        for arrived in bytes.chunks(window.len()) {
            let window = &mut window[..arrived.len()];
            view.encode(offset, Out::new(window), false)?;
            let mut pairs = window.chunks_exact_mut(size::<T>()).zip(arrived.chunks_exact(size::<T>()));
            let changed = pairs.try_for_each(|(packed, new)| {
                let mut old = T::blank();
                decode::<T, false>(&mut old, packed)?;
                change(&mut old, new)?;
                encode::<T, false>(&old, packed)
            });
            view.decode(offset, window, false)?;
            changed?;
            offset += arrived.len() as u64;
        }
        Ok(())
    }
}
