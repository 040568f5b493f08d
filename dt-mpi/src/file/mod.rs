//! One file that all ranks write and read. `dt-file` knows its format; this moves the bytes.

mod blocks;
pub(crate) mod load;
pub(crate) mod save;
mod slabs;

use crate::comm::Comm;
use crate::shield::Shield;
use dt_core::Result;

impl Comm {
    /// Does this rank's part, which may run the user's code, and tells every rank whether any has failed.
    fn together<T>(&self, part: impl FnOnce() -> Result<T>) -> Result<T> {
        Shield::around(|shield| self.agree(shield.run(part)))
    }
}
