//! Reusable buffers for messages.
#![allow(unsafe_code)]

use crate::handles::span;
use crate::sys::Matched;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// A buffer that goes back to its thread when dropped, so that repeated messages allocate nothing.
#[derive(Debug)]
pub(crate) struct Scratch(Vec<u8>);

thread_local!(static SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) });

impl Scratch {
    const KEPT: usize = 4;
    const LARGEST_KEPT: usize = 16 << 20;

    pub(crate) fn new() -> Self {
        Self(SPARE.with_borrow_mut(Vec::pop).unwrap_or_default())
    }

    pub(crate) fn receive(message: Matched) -> Self {
        let (mut bytes, len) = (Self::new(), message.len);
        bytes.reserve_exact(len);
        let (span, _datatype) = span(&[(bytes.as_mut_ptr(), len)]);
        // SAFETY: the span is `len` bytes of capacity, all of which the message fills.
        unsafe {
            message.receive(span);
            bytes.set_len(len);
        }
        bytes
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.0.clear();
        let _ = SPARE.try_with(|spare| {
            if spare.borrow().len() < Self::KEPT && self.0.capacity() <= Self::LARGEST_KEPT {
                spare.borrow_mut().push(std::mem::take(&mut self.0));
            }
        });
    }
}

impl Deref for Scratch {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}
