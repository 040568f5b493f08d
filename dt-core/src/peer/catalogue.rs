//! A set of named definitions, to compare with a peer's.

use super::definition::Definition;
use crate::error::{Result, error};
use crate::walk::record::record;
use crate::walk::traits::Datatype;
use alloc::string::String;
use alloc::vec::Vec;

/// The types that a program exchanges, by name. It is a `Datatype`, so it can be sent to a peer.
///
/// ```
/// use dt_core::Catalogue;
///
/// let ours = Catalogue::new().with::<u8>().with_name::<[f64; 3]>("Position");
/// let theirs = Catalogue::new().with_name::<[f32; 3]>("Position").with::<u8>();
/// let error = ours.compare(&theirs).unwrap_err();
/// assert_eq!(error.to_string(), "Position: the peer has [f32; 3], we have [f64; 3]");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Catalogue {
    /// In order of name.
    types: Vec<Definition>,
}

record!(Catalogue { types: Vec<Definition> });

impl Catalogue {
    /// An empty catalogue.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `T` under its own name, without module paths.
    pub fn with<T: Datatype>(self) -> Self {
        self.with_name::<T>(T::TYPE_MAP.name())
    }

    /// Adds `T` under `name`. Two different types under one name make every comparison fail.
    pub fn with_name<T: Datatype>(mut self, name: impl Into<String>) -> Self {
        let definition = Definition { name: name.into(), ..Definition::of::<T>() };
        if !self.types.contains(&definition) {
            self.types.insert(self.types.partition_point(|other| other.name < definition.name), definition);
        }
        self
    }

    /// Checks that the peer has the same names with the same definitions.
    pub fn compare(&self, peer: &Self) -> Result<()> {
        let lone = |name: &String, who: &str| error!(Mismatch, "only {who} this type").in_field(name.clone());
        for (side, who) in [(self, "we have"), (peer, "the peer has")] {
            if let Some([twin, _]) = side.types.windows(2).find(|pair| pair[0].name == pair[1].name) {
                return Err(error!(Mismatch, "{who} two types with this name; use with_name")
                    .in_field(twin.name.clone()));
            }
        }
        for ours in &self.types {
            ours.compare(peer.find(&ours.name).ok_or_else(|| lone(&ours.name, "we have"))?)?;
        }
        match peer.types.iter().find(|theirs| self.find(&theirs.name).is_none()) {
            Some(theirs) => Err(lone(&theirs.name, "the peer has")),
            None => Ok(()),
        }
    }

    fn find(&self, name: &str) -> Option<&Definition> {
        self.types.iter().find(|definition| definition.name == name)
    }
}
