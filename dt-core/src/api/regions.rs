//! Lists the memory that a value's message is taken from.

use crate::codec::{Scan, Subject, scan};
use crate::config::Config;
use crate::error::{Result, error};
use crate::type_map::{Region, field_path};
use crate::walk::{Message, MessageType, Source};
use alloc::vec::Vec;

impl Config {
    /// [`regions`] with these settings.
    pub fn regions(&self, source: impl Source) -> Result<Vec<Region>> {
        let message = source.into_message();
        let (root, items) = match message.message_type() {
            MessageType::Value(map) => (map, false),
            MessageType::Items(map, _) => (map, true),
            MessageType::Flat(..) | MessageType::Refused => {
                return Err(error!(Layout, "a view has no regions of its own; see its layout's bounds"));
            }
        };
        let (_, scan) =
            scan(&message, self, Subject::Source, Scan { found: Some(Vec::new()), ..Scan::default() })?;
        let inline = message.address().map(|address| Region {
            path: root.name(),
            address,
            len: root.extent,
            element: root,
        });
        let buffers = scan.found.into_iter().flatten().map(|found| Region {
            path: field_path(root, items, found.steps.into_iter(), None),
            address: found.address.addr(),
            len: found.count * found.element.extent,
            element: found.element,
        });
        Ok(inline.into_iter().chain(buffers).collect())
    }
}

/// A value's inline part, then each of its sub-buffers and boxes in the order they are sent.
///
/// ```
/// let value = (1_u8, vec![0.0_f32; 5]);
/// let regions = dt_core::regions(&value)?;
/// assert_eq!((regions[1].address, regions[1].len), (value.1.as_ptr().addr(), 20));
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn regions(source: impl Source) -> Result<Vec<Region>> {
    Config::new().regions(source)
}
