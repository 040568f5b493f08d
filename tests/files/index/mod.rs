//! What follows the frame.

mod format;
mod notes;
