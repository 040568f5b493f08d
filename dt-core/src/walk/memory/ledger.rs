//! Owns memory from a C allocator, and knows the type and the length of each block.
//!
//! Invariant: a [`Block`] is the only owner of an allocation that holds `len` valid values of its type.
//! A pointer is only a key to one: it is looked up and never followed. So nothing that a struct's
//! pointers or lengths say, and no error or panic, can free a block twice or lose one.

use crate::error::{Result, error};
use crate::walk::{
    Attributes, Growth, Message, MessageMut, Storage, Value, Visit, VisitMut, Visitor, Walk, Walked,
    walk_value,
};
use alloc::collections::BTreeMap;
use core::alloc::Layout;
use core::any::TypeId;
use core::cell::RefCell;
use core::ffi::c_void;
use core::marker::PhantomData;
use core::ptr::{self, NonNull};

/// About what a block takes besides its elements, here and in the allocator.
pub(crate) const OVERHEAD: usize = 96;

/// A pair of C functions that allocate and free, for an [`Allocated`](crate::Allocated).
#[derive(Clone, Copy, Debug)]
pub struct Allocator {
    allocate: unsafe extern "C" fn(usize) -> *mut c_void,
    free: unsafe extern "C" fn(*mut c_void),
}

impl Allocator {
    /// Names the pair, such as `malloc` and `free`.
    ///
    /// # Safety
    ///
    /// Given any size but zero, `allocate` must return null or that many bytes that nothing else uses
    /// until they are given to `free`. Both must work on each thread that uses the result. Memory that is
    /// not aligned for its elements is an error, and is freed.
    pub const unsafe fn new(
        allocate: unsafe extern "C" fn(usize) -> *mut c_void,
        free: unsafe extern "C" fn(*mut c_void),
    ) -> Self {
        Self { allocate, free }
    }
}

/// An allocation, which is freed when this is dropped.
#[derive(Debug)]
struct Memory {
    start: NonNull<c_void>,
    allocator: Allocator,
}

impl Memory {
    /// Room for `len` values. If that is no bytes, it has one all the same, for an address of its own.
    fn new<T>(allocator: Allocator, len: usize) -> Result<Self> {
        let refused =
            || error!(OutOfMemory, "the allocator refuses {len} elements of {} bytes", size_of::<T>());
        let size = Layout::array::<T>(len).map_err(|_| refused())?.size();
        // SAFETY: the size is not zero, which is all that `Allocator::new` lets the function ask.
        let start = NonNull::new(unsafe { (allocator.allocate)(size.max(1)) }).ok_or_else(refused)?;
        let memory = Self { start, allocator };
        if size > 0 && !start.cast::<T>().is_aligned() {
            return Err(error!(
                Pointer,
                "the allocator's memory is not aligned to {} bytes",
                align_of::<T>()
            ));
        }
        Ok(memory)
    }

    /// Its first `len` values, at an address that is aligned even if they have no bytes.
    fn items<T>(&self, len: usize) -> *mut [T] {
        let start = if len == 0 || size_of::<T>() == 0 { NonNull::dangling() } else { self.start.cast() };
        ptr::slice_from_raw_parts_mut(start.as_ptr(), len)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this allocator gave it, and nothing else owns it.
        unsafe { (self.allocator.free)(self.start.as_ptr()) }
    }
}

#[derive(Debug)]
struct Block {
    memory: Memory,
    len: usize,
    element: TypeId,
    drop_items: unsafe fn(&Memory, usize),
}

impl Block {
    /// One with no values yet.
    fn new<T>(memory: Memory) -> Self {
        // SAFETY: it is called once, with the block's memory and length, so on valid values.
        let drop_items = |memory: &Memory, len| unsafe { memory.items::<T>(len).drop_in_place() };
        Self { memory, len: 0, element: typeid::of::<T>(), drop_items }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the function is that of the block's type, and the memory is only freed afterwards.
        unsafe { (self.drop_items)(&self.memory, self.len) }
    }
}

/// The blocks of one value, by address.
#[derive(Debug)]
pub(crate) struct Ledger {
    allocator: Allocator,
    blocks: RefCell<BTreeMap<usize, Block>>,
}

impl Ledger {
    pub(crate) fn new(allocator: Allocator) -> Self {
        Self { allocator, blocks: RefCell::default() }
    }

    /// Has a visitor read a value whose pointers are keys to these blocks.
    pub(crate) fn show<T: Walk + 'static, V: Visit>(&self, value: &T, v: &mut V, at: V::At) -> Walked<V::At> {
        with_heap(v, Heap(self.into()), |v| Message::walk(&Value(value), v, at))
    }

    /// Has one overwrite it. What that reads of a block, it has finished with before it goes on.
    pub(crate) fn show_mut<T: Walk + 'static, V: VisitMut>(
        &mut self,
        value: &mut T,
        v: &mut V,
        at: V::At,
    ) -> Walked<V::At> {
        with_heap(v, Heap(self.into()), |v| MessageMut::walk_mut(&mut Value(value), v, at))
    }

    /// Has one read any value, and follow none of its pointers, since the ledger has no block.
    pub(crate) fn show_alone<T: Walk<F>, F: Attributes, V: Visit>(
        value: &T,
        v: &mut V,
        at: V::At,
    ) -> Walked<V::At> {
        extern "C" fn refuse(_: usize) -> *mut c_void {
            ptr::null_mut()
        }
        extern "C" fn ignore(_: *mut c_void) {}
        let ledger = Self::new(Allocator { allocate: refuse, free: ignore });
        with_heap(v, Heap((&ledger).into()), |v| walk_value::<T, F, V>(value, v, at, F::Lens::default()))
    }

    /// Moves all blocks to a new ledger.
    pub(crate) fn take(&mut self) -> Self {
        core::mem::replace(self, Self::new(self.allocator))
    }

    /// Leaves all blocks to whoever has their addresses.
    pub(crate) fn hand_over(self) {
        self.blocks.into_inner().into_values().for_each(core::mem::forget);
    }
}

fn with_heap<V: Visitor, R>(v: &mut V, heap: Heap, walk: impl FnOnce(&mut V) -> R) -> R {
    let outer = v.context().heap.replace(heap);
    let walked = walk(v);
    v.context().heap = outer;
    walked
}

/// A ledger, as a visitor holds it during one walk.
///
/// Invariant: the ledger is borrowed for all of that walk, and its blocks' types are `'static`. Only a walk that
/// overwrites may [`lend`](Self::lend), and its borrow is exclusive.
#[derive(Clone, Copy, Debug)]
pub struct Heap(NonNull<Ledger>);

impl Heap {
    fn ledger(&self) -> &Ledger {
        // SAFETY: by the invariant, the ledger is still borrowed.
        unsafe { self.0.as_ref() }
    }

    /// The values of the block at `start`. Null has none.
    pub(crate) fn items<T>(&self, start: *mut T) -> Result<&[T]> {
        match self.ledger().blocks.borrow().get(&start.addr()) {
            Some(block) if block.element == typeid::of::<T>() => {
                // SAFETY: they are valid values of this type, and by the invariant nothing changes them.
                Ok(unsafe { &*block.memory.items(block.len) })
            }
            _ if start.is_null() => Ok(&[]),
            _ => Err(error!(
                Pointer,
                "the pointer is not one that this Allocated has made; pack it with `raw`"
            )),
        }
    }

    /// Makes `pointer` lead to a new block with no values.
    pub(crate) fn allocate_empty<T>(self, pointer: &mut *mut T) -> Result<()> {
        let block = Some(Block::new::<T>(Memory::new::<T>(self.ledger().allocator, 0)?));
        drop(Lease::<T, ()> { heap: self, pointer, block, attributes: PhantomData });
        Ok(())
    }

    /// The block that `pointer` leads to, to be changed. Any other pointer counts as null.
    ///
    /// The block leaves the ledger meanwhile, so a second pointer to it finds nothing.
    pub(crate) fn lend<T, F>(self, pointer: &mut *mut T) -> Lease<'_, T, F> {
        let mut blocks = self.ledger().blocks.borrow_mut();
        let is_ours = blocks.get(&pointer.addr()).is_some_and(|block| block.element == typeid::of::<T>());
        let block = if is_ours { blocks.remove(&pointer.addr()) } else { None };
        Lease { heap: self, pointer, block, attributes: PhantomData }
    }
}

/// A block of `T` as a storage. When this is dropped, the block goes back and the pointer leads to it.
pub(crate) struct Lease<'a, T, F> {
    heap: Heap,
    pointer: &'a mut *mut T,
    block: Option<Block>,
    attributes: PhantomData<F>,
}

impl<T: Walk<F>, F: Attributes> Lease<'_, T, F> {
    /// Moves the values to a new block of `len`, and drops those that it has no room for or adds blanks.
    pub(crate) fn reallocate(&mut self, len: usize) -> Result<()> {
        let new = Block::new::<T>(Memory::new::<T>(self.heap.ledger().allocator, len)?);
        let old = self.block.take();
        let block = self.block.insert(new);
        let slots = block.memory.items::<T>(len).cast::<T>();
        if let Some(mut old) = old {
            let values = old.memory.items::<T>(core::mem::take(&mut old.len));
            block.len = len.min(values.len());
            // SAFETY: the old block has given up its values. Each is either moved to a free slot of the
            // new one, which counts it, or dropped.
            unsafe {
                slots.copy_from_nonoverlapping(values.cast(), block.len);
                ptr::slice_from_raw_parts_mut(values.cast::<T>().add(block.len), values.len() - block.len)
                    .drop_in_place();
            }
        }
        while block.len < len {
            // SAFETY: the slot is inside the block and aligned. It is counted only once it is valid.
            unsafe { T::init(slots.add(block.len)) };
            block.len += 1;
        }
        Ok(())
    }
}

impl<T: Walk<F>, F: Attributes> Storage<T> for Lease<'_, T, F> {
    fn items(&mut self) -> &mut [T] {
        // SAFETY: the values are valid and of this type, and the block is ours alone.
        self.block.as_ref().map_or(&mut [], |block| unsafe { &mut *block.memory.items(block.len) })
    }

    fn growth(&mut self) -> Growth<'_, T> {
        Growth::Blanks
    }

    fn resize(&mut self, len: usize, _: impl Fn() -> T) -> Result<()> {
        if self.items().len() == len { Ok(()) } else { self.reallocate(len) }
    }
}

impl<T, F> Drop for Lease<'_, T, F> {
    fn drop(&mut self) {
        *self.pointer = ptr::null_mut();
        if let Some(block) = self.block.take() {
            *self.pointer = block.memory.start.cast().as_ptr();
            self.heap.ledger().blocks.borrow_mut().insert(self.pointer.addr(), block);
        }
    }
}
