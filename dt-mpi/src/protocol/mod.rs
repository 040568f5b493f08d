//! One value on its way, and what a `Comm` remembers between calls.

// Each module uses only those above it.
pub(crate) mod guard;
pub(crate) mod settings;
pub(crate) mod sizes;
pub(crate) mod stall;
pub(crate) mod stamp;
pub(crate) mod tags;

pub(crate) mod head;

pub(crate) mod parcel;
pub(crate) mod sending;
pub(crate) mod stream;

pub(crate) mod body;

pub(crate) mod arrival;
mod unclaimed;

pub(crate) mod mailbox;

mod notice;

pub(crate) mod ledger;

pub(crate) mod context;

mod closing;

pub(crate) mod chores;

pub(crate) mod call;

pub(crate) mod deliver;
