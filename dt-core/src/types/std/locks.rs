//! Values that a shared borrow can change: `RefCell`, `Mutex`, `RwLock` and the atomics. Each travels as its content.
//!
//! Content of a fixed size is one atom, and any other is buffered. So it is packed in one go, under one guard.

use crate::error::{Error, Result, error};
use crate::type_map::TypeMap;
use crate::types::adapter::Adapter;
use crate::types::{sent_as, walk_by};
use crate::walk::{Arrival, Attributes, Fidelity, Nested, Visit, VisitMut, Walk, Walked};
use core::cell::RefCell;
use core::ops::Deref;
use core::sync::atomic::{self, Ordering::SeqCst};

/// The adapter of these types.
#[derive(Debug)]
pub struct Lock;

/// A guard, as what travels for its lock. A blank one holds nothing, and is never walked.
struct Guard<G>(Option<G>);

walk_by! { [G,] Guard<G> => Lock; }

impl<G: Deref<Target: Walk<F>>, F: Attributes> Adapter<Guard<G>, F> for Lock {
    type Marker = ();
    const MAP: TypeMap = TypeMap::opaque::<Guard<G>>(<G::Target as Walk<F>>::MAP);

    fn blank() -> Guard<G> {
        Guard(None)
    }

    fn walk<V: Visit>(guard: &Guard<G>, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
        let Some(content) = guard.0.as_deref() else { return Ok(at) };
        let outer = core::mem::replace(&mut v.context().is_locking, true);
        let walked = content.walk(v, at, lens);
        v.context().is_locking = outer;
        walked
    }

    fn walk_mut<V: VisitMut>(_: &mut Guard<G>, _: &mut V, at: V::At, _: F::Lens) -> Walked<V::At> {
        Ok(at)
    }
}

macro_rules! locks {
    ($($type:ty, $guard:expr, $content:expr;)*) => {$(
        impl<T: Walk<F>, F: Nested> Adapter<$type, F> for Lock {
            type Marker = T::Marker;
            const MAP: TypeMap = {
                let map = TypeMap::opaque::<$type>(T::MAP);
                if map.facts.fixed { map } else { map.rebuilt() }
            };

            fn blank() -> $type {
                T::blank().into()
            }

            fn renew(lock: &mut $type) {
                let _ = $content(lock).map(T::renew);
            }

            fn walk<V: Visit>(lock: &$type, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                if const { !T::MAP.facts.fixed } {
                    return v.converted::<_, F>(at, Fidelity::Loose, lens, || Ok(Guard(Some($guard(lock)?))));
                }
                let guard = v.check(&at, 0, $guard(lock))?;
                T::walk(&guard, v, at, lens)
            }

            fn walk_mut<V: VisitMut>(lock: &mut $type, v: &mut V, at: V::At, lens: F::Lens) -> Walked<V::At> {
                let content: &mut T = v.check(&at, 0, $content(lock))?;
                if const { T::MAP.facts.fixed } {
                    content.renew();
                    return content.walk_mut(v, at, lens);
                }
                // A lock is `Send` only if its content is.
                v.buffered::<T, F>(at, Arrival { fidelity: Fidelity::Loose, movable: true }, lens, |new, _| {
                    *content = new;
                    Ok(())
                })
            }
        }

        walk_by! { [T,] $type => Lock; }
    )*};
}

fn borrow<T>(cell: &RefCell<T>) -> Result<core::cell::Ref<'_, T>> {
    cell.try_borrow().map_err(|_| error!(InvalidValue, "the RefCell is borrowed for writing"))
}

locks! {
    RefCell<T>, borrow, |cell| Ok::<_, Error>(RefCell::get_mut(cell));
}

#[cfg(feature = "std")]
pub(crate) mod threads {
    use super::*;
    use std::sync::{Mutex, RwLock, TryLockError, TryLockResult};
    use std::time::{Duration, Instant};

    static TIMEOUT: Mutex<Duration> = Mutex::new(Duration::from_secs(3));

    /// Sets how long any call of this process waits for a `Mutex` or an `RwLock` that it packs. The default is 3 seconds.
    pub fn set_lock_timeout(timeout: Duration) {
        let _ = TIMEOUT.lock().map(|mut current| *current = timeout);
    }

    fn poisoned<E>(_: E) -> Error {
        error!(InvalidValue, "the lock is poisoned")
    }

    /// It cannot block, since this very thread may hold the lock.
    fn take<G>(try_lock: impl Fn() -> TryLockResult<G>) -> Result<G> {
        let mut start = None;
        loop {
            match try_lock() {
                Err(TryLockError::WouldBlock) => {}
                outcome => return outcome.map_err(poisoned),
            }
            let waited = start.get_or_insert_with(Instant::now).elapsed();
            if waited >= TIMEOUT.lock().map_or(Duration::ZERO, |timeout| *timeout) {
                return Err(error!(
                    Limit,
                    "the lock has stayed taken for {waited:.1?}; see `set_lock_timeout`"
                ));
            }
            std::thread::sleep((waited / 64).min(Duration::from_micros(200)));
        }
    }

    locks! {
        Mutex<T>, |lock| take(move || Mutex::try_lock(lock)), |lock| Mutex::get_mut(lock).map_err(poisoned);
        RwLock<T>, |lock| take(move || RwLock::try_read(lock)), |lock| RwLock::get_mut(lock).map_err(poisoned);
    }
}

macro_rules! atomics {
    ($($width:literal: $($type:ident $number:ty),*;)*) => {sent_as! {$($(
        #[cfg(target_has_atomic = $width)]
        atomic::$type as $number, Default::default(), |number| number.load(SeqCst), |new| Ok(new.into());
    )*)*}};
}

atomics! {
    "8": AtomicBool bool, AtomicU8 u8, AtomicI8 i8;
    "16": AtomicU16 u16, AtomicI16 i16;
    "32": AtomicU32 u32, AtomicI32 i32;
    "64": AtomicU64 u64, AtomicI64 i64;
    "ptr": AtomicUsize usize, AtomicIsize isize;
}
