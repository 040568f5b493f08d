//! dt's calls on a communicator of the user's.
#![allow(unsafe_code)]

use crate::link::Link;
use crate::settings::Settings;
use crate::sys::RawComm;
use dt_core::{ByteOrder, Config, Result};
use mpi::traits::Communicator;
use std::fmt;

/// Adds [`dt`](Self::dt) to every rsmpi communicator.
pub trait CommunicatorExt: Communicator {
    /// dt's calls on this communicator. This costs nothing and is not collective.
    fn dt(&self) -> Channel<'_, Self> {
        Channel { comm: self, settings: Settings::DEFAULT }
    }
}

impl<C: Communicator + ?Sized> CommunicatorExt for C {}

/// Sends and receives typed values on a communicator that plain calls use too, from [`CommunicatorExt::dt`].
///
/// A [`Comm`](crate::Comm) is faster, and has none of these rules:
///
/// - What it sends, it must receive. No plain receive may be able to match such a message.
/// - A posted receive moves on during `test` and dt's blocking calls, but not during plain calls or the
///   collectives of a `Comm`.
#[must_use]
pub struct Channel<'a, C: ?Sized> {
    comm: &'a C,
    settings: Settings,
}

impl<C: Communicator + ?Sized> Channel<'_, C> {
    /// Uses the limits of `config`. Its byte order is not used.
    pub fn limits(mut self, config: Config) -> Self {
        self.settings.limits = dt_core::transport::by_value(&config);
        self
    }

    /// Sends in this byte order; see [`Comm::byte_order`](crate::Comm::byte_order).
    pub fn byte_order(mut self, order: ByteOrder) -> Self {
        self.settings.order = order;
        self
    }

    /// Sends sub-buffers of this size with no copy; see [`Comm::zero_copy_threshold`](crate::Comm::zero_copy_threshold).
    pub fn zero_copy_threshold(mut self, bytes: usize) -> Self {
        self.settings.zero_copy_threshold = bytes;
        self
    }

    #[inline]
    pub(crate) fn link(&self) -> Result<Link<'_>> {
        // SAFETY: the link and its requests borrow the communicator. A leaked send has started all of its
        // messages, and `progress::watch` ends a leaked receive before the communicator is freed.
        let comm = unsafe { RawComm::new(self.comm.as_raw()) };
        Link::new(comm, None, &self.settings)
    }
}

impl<C: ?Sized> Clone for Channel<'_, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C: ?Sized> Copy for Channel<'_, C> {}

impl<C: ?Sized> fmt::Debug for Channel<'_, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Channel").field("settings", &self.settings).finish_non_exhaustive()
    }
}
