//! A set of named definitions, to compare with a peer's.

use super::definition::Definition;
use crate::error::{Result, error};
use crate::types::{AsList, Collection, record, walk_by};
use crate::walk::Datatype;
use alloc::collections::BTreeMap;
use alloc::collections::btree_map::Values;
use alloc::string::String;
use alloc::vec::{IntoIter, Vec};
use core::iter::Flatten;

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
    types: NamedDefinitions,
}

record!(Catalogue { types: NamedDefinitions });

/// Definitions, which travel in order of name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NamedDefinitions(BTreeMap<String, Vec<Definition>>);

impl<'a> IntoIterator for &'a NamedDefinitions {
    type Item = &'a Definition;
    type IntoIter = Flatten<Values<'a, String, Vec<Definition>>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.values().flatten()
    }
}

impl Collection for NamedDefinitions {
    type Item = Definition;

    fn empty() -> Self {
        Self::default()
    }

    fn count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    fn refill(&mut self, items: &mut IntoIter<Definition>) -> Result<(), &'static str> {
        self.0.clear();
        items.for_each(|definition| self.0.entry(definition.name.clone()).or_default().push(definition));
        Ok(())
    }
}

walk_by! { [] NamedDefinitions => AsList; }

impl Catalogue {
    /// An empty catalogue.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `T` under its own name, without module paths and lifetimes.
    pub fn with<T: Datatype>(self) -> Self {
        self.with_name::<T>(without_lifetimes(&T::TYPE_MAP.name()))
    }

    /// Adds `T` under `name`. Two different types under one name make every comparison fail.
    pub fn with_name<T: Datatype>(mut self, name: impl Into<String>) -> Self {
        let definition = Definition { name: name.into(), ..Definition::of::<T>() };
        let namesakes = self.types.0.entry(definition.name.clone()).or_default();
        if !namesakes.contains(&definition) {
            namesakes.insert(0, definition);
        }
        self
    }

    /// Checks that the peer has the same names with the same definitions.
    pub fn compare(&self, peer: &Self) -> Result<()> {
        let ours = self.by_name("we have")?;
        let theirs = peer.by_name("the peer has")?;
        let lone =
            |name: &String, who: &str| error!(Mismatch, "only {who} this type").with_path(name.clone());
        for (name, definition) in &ours {
            definition.compare(theirs.get(name).ok_or_else(|| lone(name, "we have"))?)?;
        }
        match theirs.keys().find(|name| !ours.contains_key(*name)) {
            Some(name) => Err(lone(name, "the peer has")),
            None => Ok(()),
        }
    }

    fn by_name(&self, who: &str) -> Result<BTreeMap<String, &Definition>> {
        let mut types = BTreeMap::new();
        for definition in &self.types {
            if types.insert(without_lifetimes(&definition.name), definition).is_some() {
                let twins = error!(Mismatch, "{who} two types with this name; use with_name");
                return Err(twins.with_path(definition.name.clone()));
            }
        }
        Ok(types)
    }
}

/// Some compilers write `Frame<'_>` where others write `Frame`, and stored catalogues have both.
fn without_lifetimes(name: &str) -> String {
    if !name.contains("'_") {
        return name.into();
    }
    name.replace("'_, ", "").replace("<'_>", "").replace("&'_ ", "&")
}
