//! The edges of the writer, the reader and the way back to them.
