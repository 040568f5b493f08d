//! A target that can be used more than once.

use super::label::Label;
use super::outgoing::{runs_of, shape_of};
use crate::codec::{
    Account, Budget, Direct, Extent, Inlet, Options, Reshape, ShapeEntries, around_numbers, fetch, trailing,
};
use crate::config::{ByteOrder, Config};
use crate::error::{Result, error};
use crate::layout::Layout;
use crate::layout::scattered::scattered;
use crate::resume::Unpacker;
use crate::type_map::{Dialect, Upkeep};
use crate::walk::{Again, Message, MessageMut, Source, Stance, Target, Verdict};
use alloc::vec::Vec;
use core::cmp::Ordering;
use core::fmt;

/// Holds a target, and lends it to any number of calls.
pub struct Incoming<T: Target>(T::Message);

impl<T: Target> Incoming<T> {
    /// Takes the target.
    #[inline]
    pub fn new(target: T) -> Self {
        Self(target.into_message())
    }

    /// The target, for any call to give a new message.
    #[inline]
    pub fn target(&mut self) -> impl Target {
        self.0.next_message();
        Again(&mut self.0)
    }

    /// What it holds now, to be packed.
    #[inline]
    pub fn source(&self) -> impl Source + Copy {
        Again(&self.0)
    }

    /// Says that the message was bad, though a call has taken it. An [`append`](crate::append) then keeps none of it.
    pub fn reject(&mut self) {
        self.0.conclude(Verdict::Incomplete);
    }

    /// Its type.
    #[inline]
    pub fn label(&self) -> Label {
        Label::of(self.0.message_type())
    }

    /// An unpacker for a new message of `size` bytes that is sure to come. It has no checkpoints.
    pub fn unpacker(&mut self, config: &Config, size: u64) -> Unpacker<impl Target + use<'_, T>> {
        self.one_way(config, Extent::Exactly(size))
    }

    /// The same for a message whose size is not known, since it is converted from `size` bytes of another type.
    pub fn converter(&mut self, config: &Config, size: u64) -> Unpacker<impl Target + use<'_, T>> {
        self.one_way(config, Extent::AtLeast(size))
    }

    fn one_way(&mut self, config: &Config, extent: Extent) -> Unpacker<impl Target + use<'_, T>> {
        self.0.next_message();
        // It may hold a proxy that is not `Send`, so the target's type must stay hidden.
        Unpacker::one_way(Again(&mut self.0), config, extent)
    }

    /// Takes a new message of `size` bytes that is sure to come, in one pass.
    ///
    /// `lengths` is told the `len` of each sub-buffer and text with no count. It may give what that holds, as an
    /// [`Outlet`](super::Outlet) hears it, and a `len` that disagrees is then an error.
    pub fn read(
        &mut self,
        config: &Config,
        size: u64,
        inlet: &mut dyn Inlet,
        lengths: Option<&mut dyn FnMut(u64) -> Option<u64>>,
    ) -> Result<()> {
        self.0.next_message();
        self.read_as(
            config,
            size,
            inlet,
            Options { lengths: lengths.map(|it| it as _), ..Options::new(config.swaps()) },
        )
    }

    fn read_as(
        &mut self,
        config: &Config,
        size: u64,
        inlet: &mut dyn Inlet,
        options: Options<'_>,
    ) -> Result<()> {
        let used = fetch(&mut self.0, config, Extent::Exactly(size), inlet, options);
        self.0.judged(used.and_then(|used| match used.cmp(&size) {
            Ordering::Less => Err(trailing(used, size)),
            Ordering::Equal => Ok(()),
            Ordering::Greater => {
                Err(error!(Truncated, "the value goes on after the message's {size} bytes").after(size))
            }
        }))
    }

    /// Lends the target as a layout like that of [`Scattered`](super::Scattered), and then checks and takes
    /// what `overwrite` has put there. The target keeps its counts and tags.
    ///
    /// During the call, any bytes may be written to the entries of the layout.
    pub fn overwrite<R>(
        &mut self,
        config: &Config,
        overwrite: impl FnOnce(&Layout) -> Result<R>,
    ) -> Result<R> {
        if self.0.has_buffered_blocks() {
            return Err(error!(Pointer, "a map or a list of an Allocated cannot be overwritten in place"));
        }
        self.0.next_message();
        if self.0.message_type().has(&[Upkeep::Shared, Upkeep::Filled]) {
            if self.0.combines() {
                return Err(error!(
                    Layout,
                    "a target that combines cannot be overwritten beside an Arc or a partly filled array"
                ));
            }
            // This parts it from its other owners and renews it, and keeps its content.
            let bytes = config.pack(self.source())?;
            config.by_value().unpack_into(Again(&mut self.0), &bytes)?;
        }
        let config = &config.byte_order(ByteOrder::NATIVE);
        let (size, shape) = shape_of(&self.0, config)?;
        let runs = runs_of(&self.0, config, size, &shape)?;
        let located = self.locate(config, size, &shape)?;
        let mut ranges = located.iter().map(Direct::range).peekable();
        let mut rest =
            around_numbers(&self.0, config, &mut |buffer| ranges.next_if_eq(&buffer.range()).is_some())?;
        // Packing has run the user's code, which may have moved a buffer.
        let direct = self.locate(config, size, &shape)?;
        if rest.len() as u64 + direct.iter().map(|buffer| buffer.len as u64).sum::<u64>() != size {
            return Err(crate::walk::context::changed());
        }
        let result = overwrite(&scattered(&runs, &direct, &raw mut rest[..])?)?;
        let options = Options { stance: Stance::Overwriting, ..Options::new(false) };
        self.read_as(config, size, &mut Overwritten { position: 0, rest: &rest, direct: &direct }, options)?;
        if shape_of(&self.0, config)?.1 != shape {
            return self.0.judged(Err(error!(
                Length,
                "the message fills an array to another length than the receiver's"
            )));
        }
        Ok(result)
    }

    /// The sub-buffers of numbers of a target that has this shape.
    fn locate(&mut self, config: &Config, size: u64, shape: &[u8]) -> Result<Vec<Direct>> {
        let account = Account { budget: &mut Budget::new(config, Extent::AtLeast(size)), lookahead: None };
        Reshape::new(ShapeEntries::new(shape, Dialect::Exact, size), config, account).locate(&mut self.0)
    }
}

/// A message whose `direct` parts are in its target already.
struct Overwritten<'a> {
    position: u64,
    rest: &'a [u8],
    direct: &'a [Direct],
}

impl Inlet for Overwritten<'_> {
    fn next(&mut self, _: u64) -> Result<&[u8]> {
        let gap = self.direct.first().map_or(self.rest.len() as u64, |next| next.offset - self.position);
        if gap == 0 && !self.direct.is_empty() {
            return Err(
                error!(Length, "the message has another length than the receiver's").after(self.position)
            );
        }
        self.position += gap;
        Ok(self.rest.split_off(..gap as usize).unwrap_or_default())
    }

    fn direct_len(&self) -> u64 {
        self.direct.first().filter(|next| next.offset == self.position).map_or(0, |next| next.len as u64)
    }

    fn fill(&mut self, _: &mut [u8]) -> Result<()> {
        self.position += self.direct.split_off_first().map_or(0, |next| next.len as u64);
        Ok(())
    }
}

impl<T: Target> fmt::Debug for Incoming<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Incoming").field(&self.label()).finish()
    }
}
