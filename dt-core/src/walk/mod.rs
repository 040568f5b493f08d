//! The contract between types and visitors. A type says what its parts are, and a visitor decides
//! what to do with them. A message is what a call is given to walk.

pub(crate) mod atom;
pub(crate) mod attributes;
pub(crate) mod buffered;
pub(crate) mod capability;
pub(crate) mod context;
pub(crate) mod convert;
pub(crate) mod depth;
pub(crate) mod keep;
pub(crate) mod len;
pub(crate) mod len_methods;
pub(crate) mod memory;
pub(crate) mod recheck;
pub(crate) mod rule;
pub(crate) mod storage;
pub(crate) mod traits;
pub(crate) mod visit;

pub(crate) mod message;
pub(crate) mod prefix;
pub(crate) mod source;
pub(crate) mod values;

pub(crate) use attributes::{
    Attributes, By, CText, Filled, Max, Movable, Nested, Nullable, One, Pinned, Plain, Second, Wire, With,
};
pub(crate) use buffered::{Allowance, Arrival, Entry, Fidelity, Listing, Refusal, walk_value};
pub(crate) use capability::{BorrowMark, Owned, SharedMark, Writable};
pub(crate) use context::{Context, Progress, Reason, Trail, cause, changed, enter, nested};
pub(crate) use convert::{read_as, write_as};
pub(crate) use depth::{Depth, too_deep};
pub(crate) use len::{Indices, LenValue, Operand};
pub(crate) use memory::bulk::{self, codec, size};
pub(crate) use memory::ledger::{Allocator, Heap, Lease, Ledger, OVERHEAD};
pub(crate) use memory::numbers::Numbers;
pub(crate) use memory::out::Out;
pub(crate) use memory::strided::StridedRun;
pub(crate) use message::{Message, MessageMut, MessageType, Verdict};
pub(crate) use prefix::Prefix;
pub(crate) use rule::{Count, Rule};
pub(crate) use source::{IntoMessage, New, Source, Target, messages, permit};
pub(crate) use storage::{AsVec, Flat, FlatMut, Growth, Runs, Storage, VecLike};
pub(crate) use traits::{Datatype, Pack, Unpack, Walk, renew_each, reuse};
pub(crate) use values::{Again, Items, Value};
pub(crate) use visit::{Sealed, Stance, Stopped, Visit, VisitMut, Visitor, Walked};
