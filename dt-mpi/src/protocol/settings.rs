//! What the user can set on a `Comm`.

use dt_core::transport::by_value;
use dt_core::{ByteOrder, Config};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) limits: Config,
    pub(crate) order: ByteOrder,
    pub(crate) zero_copy_threshold: usize,
}

impl Settings {
    pub(crate) const DEFAULT: Self =
        Self { limits: by_value(&Config::new()), order: ByteOrder::NATIVE, zero_copy_threshold: 32 << 10 };

    /// The settings for packing.
    #[inline]
    pub(crate) fn config(&self) -> Config {
        self.limits.byte_order(self.order)
    }
}
