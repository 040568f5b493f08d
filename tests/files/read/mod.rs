//! Parts of a file, and files that are not sound.

mod damage;
mod hostile;
mod parts;
mod paths;
