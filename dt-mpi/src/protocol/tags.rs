//! The tags of a `Comm`'s lane, which is the duplicate on which no receive of the user's can meet a message.

use crate::error;
use crate::sys::{lock, max_tag};
use dt_core::Result;
use mpi::Tag;
use std::sync::{Arc, Mutex};

/// The start of a letter of a collective.
pub(crate) const LETTER: Tag = 0;
/// The rest of a long one.
pub(crate) const SEQUEL: Tag = 1;
/// The bodies of a collective's values.
pub(crate) const COLLECTIVE_BODY: Tag = 2;
pub(crate) const NOTICE: Tag = 3;
/// From here on, each body of a send has a tag of its own, and the next for its answer.
const FIRST_LEASED: Tag = 4;

#[derive(Debug, Default)]
pub(crate) struct BodyTags(Mutex<Stock>);

#[derive(Debug, Default)]
struct Stock {
    /// How many have ever been leased.
    made: Tag,
    free: Vec<Tag>,
}

/// A tag that no other body has, until this is dropped.
#[derive(Debug)]
pub(crate) struct Lease {
    pub(crate) tag: Tag,
    stock: Arc<BodyTags>,
}

impl BodyTags {
    pub(crate) fn lease(self: &Arc<Self>) -> Result<Lease> {
        let mut stock = lock(&self.0);
        let most = (max_tag() - FIRST_LEASED) / 2;
        let tag = match stock.free.pop() {
            Some(tag) => tag,
            None if stock.made < most => {
                stock.made += 1;
                FIRST_LEASED + 2 * (stock.made - 1)
            }
            None => {
                return Err(error!(
                    Limit,
                    "{most} large values are on their way, and this MPI has no tags for more; wait for some of them"
                ));
            }
        };
        Ok(Lease { tag, stock: self.clone() })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.stock.0).free.push(self.tag);
    }
}
