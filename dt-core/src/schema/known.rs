//! Facts about a type that take microseconds to find. With `std`, each thread remembers them.

use super::definition::Definition;
use crate::type_map::{Notes, Signature, TypeMap};
use crate::walk::MessageType;
#[cfg(feature = "std")]
pub use remembered::find_type;
#[cfg(feature = "std")]
pub(crate) use remembered::packed_definition;

#[derive(Clone, Copy)]
pub(crate) struct Known {
    /// The fingerprint of its definition.
    pub(crate) definition: u64,
    /// The same, with its binding notes.
    pub(crate) meaning: u64,
    pub(crate) has_notes: bool,
    pub(crate) signature: Option<Signature>,
    pub(crate) is_converted: bool,
    pub(crate) skips: bool,
}

impl Known {
    #[inline]
    pub(crate) fn of(map: &'static TypeMap) -> Self {
        #[cfg(feature = "std")]
        return remembered::recall(map);
        #[cfg(not(feature = "std"))]
        Self::find(map)
    }

    fn find(map: &'static TypeMap) -> Self {
        let definition = Definition::of_message_type(MessageType::Value(map)).fingerprint();
        let has_notes = map.any(|part| part.note.is_some());
        let meaning = if has_notes {
            Definition::noted(MessageType::Value(map), Notes::Binding).meaning()
        } else {
            definition
        };
        Self {
            definition,
            meaning,
            has_notes,
            signature: map.signature(),
            is_converted: map.is_converted(),
            skips: map.skips(),
        }
    }
}

/// Types are found by the address of their map, of which one type may have several.
#[cfg(feature = "std")]
mod remembered {
    use super::{Definition, Known, MessageType, TypeMap};
    use crate::codec::whole::to_vec;
    use crate::config::Config;
    use crate::error::Result;
    use crate::walk::values::Value;
    use alloc::collections::BTreeMap;
    use alloc::vec::Vec;
    use core::cell::{Cell, RefCell};

    const SLOTS: usize = 64;
    std::thread_local! {
        /// The last type that each hash has been met for.
        static RECENT: [Cell<Option<(usize, Known)>>; SLOTS] = const { [const { Cell::new(None) }; SLOTS] };
        static ALL: RefCell<BTreeMap<usize, (&'static TypeMap, Known)>> = const { RefCell::new(BTreeMap::new()) };
        static PACKED: RefCell<BTreeMap<usize, Vec<u8>>> = const { RefCell::new(BTreeMap::new()) };
    }

    /// A message's definition, as a frame has it.
    pub(crate) fn packed_definition(message_type: MessageType) -> Result<Vec<u8>> {
        let pack = || to_vec::<_, false>(&Value(&Definition::of_message_type(message_type)), &Config::new());
        let MessageType::Value(map) = message_type else { return pack() };
        let address = core::ptr::from_ref(map).addr();
        if let Ok(Some(bytes)) = PACKED.try_with(|packed| packed.borrow().get(&address).cloned()) {
            return Ok(bytes);
        }
        let bytes = pack()?;
        // A thread that is ending remembers nothing.
        let _ = PACKED.try_with(|packed| packed.borrow_mut().insert(address, bytes.clone()));
        Ok(bytes)
    }

    /// A type that this thread has made a [`Label`](crate::transport::Label) of, found by that label's `meaning`.
    pub fn find_type(has_meaning: impl Fn(u64) -> bool) -> Option<&'static TypeMap> {
        let find = |all: &RefCell<BTreeMap<_, (_, Known)>>| {
            all.borrow().values().find(|(_, known)| has_meaning(known.meaning)).map(|&(map, _)| map)
        };
        ALL.try_with(find).ok().flatten()
    }

    #[inline]
    fn hash(address: usize) -> usize {
        ((address as u32).wrapping_mul(0x9e37_79b9) >> 24) as usize % SLOTS
    }

    #[inline]
    pub(super) fn recall(map: &'static TypeMap) -> Known {
        let address = core::ptr::from_ref(map).addr();
        match RECENT.with(|recent| recent[hash(address)].get()) {
            Some((last, known)) if last == address => known,
            _ => look_up(map),
        }
    }

    #[cold]
    fn look_up(map: &'static TypeMap) -> Known {
        let address = core::ptr::from_ref(map).addr();
        let known =
            ALL.try_with(|all| all.borrow_mut().entry(address).or_insert_with(|| (map, Known::find(map))).1);
        let known = known.unwrap_or_else(|_| Known::find(map));
        RECENT.with(|recent| recent[hash(address)].set(Some((address, known))));
        known
    }
}
