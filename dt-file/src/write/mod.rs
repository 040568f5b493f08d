//! Writes indexed files.

mod indexer;
pub mod joint;
mod output;
pub(crate) mod replace;
mod share;
#[cfg(unix)]
mod unix;

use crate::index::notes::Notes;
use crate::walk::Place;
use dt_core::transport::{Form, FrameHead, Outgoing};
use dt_core::{Config, Result, Source};
use indexer::{Indexer, Stretch};
use output::{Output, Positioned};
use replace::Replacement;
use std::path::Path;

/// Saves a source as an indexed file. The old file stays until the new one is whole on disk.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("state.dt");
/// dt_file::save(&vec![1, 2, 3], &path)?;
/// assert_eq!(dt_file::open(&path)?.read::<Vec<i32>>()?, [1, 2, 3]);
/// # Ok::<(), dt_core::Error>(())
/// ```
pub fn save(source: impl Source, path: impl AsRef<Path>) -> Result<()> {
    save_with(&Config::new(), source, path)
}

/// [`save`] with this byte order and these limits.
pub fn save_with(config: &Config, source: impl Source, path: impl AsRef<Path>) -> Result<()> {
    let source = Outgoing::new(source);
    let size = config.packed_size(source.source())?;
    let head = FrameHead::new(config, source.definition(), size);
    let label = source.label();
    let full = (label.form == Form::View || label.has_notes).then(|| source.full_definition());
    let notes = Notes::new(label.signature.map_or(0, |signature| signature.names()), full);
    let types = notes.types(&head.definition, size)?;

    let replacement = Replacement::begin(path.as_ref())?;
    let mut file = Positioned::new(replacement.file());
    let mut output = Output::new(&head)?;
    output.head(&mut file)?;
    let mut indexer = Indexer::new(&mut output, &mut file, &types, Stretch::Value(0), Place::default());
    source.stream(config, size, &mut indexer)?;
    let end = indexer.finish()?;
    output.finish(&mut file, end.lengths, &notes)?;
    replacement.commit()
}
