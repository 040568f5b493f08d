//! Holds a panic of the user's code back until a collective call has done its part for the other ranks.

use crate::error;
use dt_core::Result;
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

#[derive(Default)]
pub(crate) struct PanicGuard(Option<Box<dyn Any + Send>>);

impl PanicGuard {
    /// Runs a call, and then lets the first panic that it has held back go on.
    #[inline]
    pub(crate) fn around<R>(call: impl FnOnce(&mut Self) -> R) -> R {
        let mut guard = Self(None);
        let result = call(&mut guard);
        guard.0.map_or(result, |panic| resume_unwind(panic))
    }

    /// Runs the user's code. A panic is an error until the call ends.
    #[inline]
    pub(crate) fn run<R>(&mut self, code: impl FnOnce() -> Result<R>) -> Result<R> {
        catch_unwind(AssertUnwindSafe(code)).unwrap_or_else(|panic| {
            self.0.get_or_insert(panic);
            Err(error!(Mpi, "it has panicked"))
        })
    }

    /// Drops a value of the user's.
    #[inline]
    pub(crate) fn discard<T>(&mut self, value: T) {
        let _ = self.run(|| {
            drop(value);
            Ok(())
        });
    }
}
