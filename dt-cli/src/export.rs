//! `dt export`.

use crate::columns::{self, Column, Content, Group, Root};
use crate::input::Inputs;
use crate::npy::{self, Array};
use crate::spool::Spool;
use crate::terminal::Output;
use dt_core::{ByteOrder, Result};
use dt_file::Replacement;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

const BUFFER: usize = 64 << 10;

/// Writes a group of one column. A first pass counts its values.
fn write_alone(group: &Group<'_, '_>, order: ByteOrder, out: impl Write) -> Result<()> {
    let out = &mut BufWriter::with_capacity(BUFFER, out);
    let column = &group.columns[0];
    if let Content::Text = column.content {
        npy::write_text(column, &group.root, out)?;
    } else {
        let mut array = Array::new(column, order);
        group.read(|_, found| array.count(found))?;
        array.write_start(out)?;
        group.read(|_, found| array.encode(found, |bytes| out.write_all(bytes)))?;
    }
    Ok(out.flush()?)
}

fn start_file(archive: &mut ZipWriter<&File>, column: &Column<'_>) -> io::Result<()> {
    let options =
        SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored).large_file(true);
    Ok(archive.start_file(format!("{}.npy", column.label()), options)?)
}

/// Writes a group in one pass. An archive takes one array after the other, so they wait in a spool in `folder`.
fn write_together(
    group: &Group<'_, '_>,
    order: ByteOrder,
    folder: &Path,
    archive: &mut ZipWriter<&File>,
) -> Result<()> {
    let mut arrays: Vec<_> = group.columns.iter().map(|column| Array::new(column, order)).collect();
    let mut spool = Spool::new(arrays.len(), folder);
    group.read(|number, found| {
        arrays[number].count(found)?;
        arrays[number].encode(found, |bytes| spool.push(number, bytes))
    })?;
    for (number, array) in arrays.iter().enumerate() {
        start_file(archive, &group.columns[number])?;
        let out = &mut BufWriter::with_capacity(BUFFER, &mut *archive);
        array.write_start(out)?;
        spool.copy(number, out)?;
        out.flush()?;
    }
    Ok(())
}

fn write_all(
    groups: &[Group<'_, '_>],
    order: ByteOrder,
    folder: &Path,
    archive: &mut ZipWriter<&File>,
) -> Result<()> {
    for group in groups {
        if let [column] = &group.columns[..] {
            start_file(archive, column)?;
            write_alone(group, order, &mut *archive)?;
        } else {
            write_together(group, order, folder, archive)?;
        }
    }
    Ok(())
}

/// Refuses what the format cannot hold.
fn check_fit(groups: &[Group<'_, '_>], root: Root) -> Result<()> {
    let columns: Vec<_> = groups.iter().flat_map(|group| &group.columns).collect();
    if let Some(column) = columns.iter().find(|column| matches!(column.content, Content::Recursive)) {
        let error = error!(
            Mismatch,
            "no array can hold a type that holds itself; export other parts, or use `dt get`"
        );
        return Err(error.with_path(column.label()));
    }
    if root == Root::OneRecord && columns.len() != 1 {
        let names: Vec<_> = columns.iter().take(20).map(|column| column.label()).collect();
        let count = columns.len();
        let names = names.join(", ");
        return Err(error!(
            Mismatch,
            "a .npy file holds one array, but this has {count} ({names}); write a .npz file, or name a part"
        ));
    }
    if let (Root::OneRecord, [Group { root: part, .. }]) = (root, groups)
        && part.types().content(part.node()).is_some()
    {
        return Err(error!(Mismatch, "it is None, which a .npy file cannot tell from 0; write a .npz file"));
    }
    Ok(())
}

pub fn run(inputs: &Inputs, path: &Path, part: &str, output: &Path, out: &mut Output) -> Result<()> {
    let root = match output.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("npy") => Root::OneRecord,
        Some("npz") => Root::Fields,
        _ => return Err(error!(Mismatch, "the output's name must end in .npy or .npz").with_file(output)),
    };
    let frames = inputs.frames(path)?;
    if root == Root::OneRecord && frames.len() > 1 {
        let count = frames.len();
        return Err(error!(
            Mismatch,
            "a .npy file holds one array, but this has {count} frames; write a .npz file, or name a --frame"
        ));
    }
    // The input has just been opened, so an output that cannot be is another file.
    if output.is_file() && same_file::is_same_file(path, output).unwrap_or(false) {
        return Err(error!(Mismatch, "the output is the input; choose another name").with_file(output));
    }
    let new = Replacement::begin(output)?;
    let mut archive = (root == Root::Fields).then(|| ZipWriter::new(new.file()));
    for frame in &frames {
        let file = inputs.open(frame, out)?;
        let part = file.root()?.at(part)?;
        let name =
            frame.number.filter(|_| frames.len() > 1).map(|number| number.to_string()).unwrap_or_default();
        let groups = columns::of(&part, &name, root, inputs.limits.max_fields)?;
        check_fit(&groups, root)?;
        inputs.expect(std::slice::from_ref(&part));
        match &mut archive {
            Some(archive) => {
                write_all(&groups, file.byte_order(), new.path().parent().unwrap_or(new.path()), archive)?
            }
            None => write_alone(&groups[0], file.byte_order(), new.file())?,
        }
    }
    archive.map(ZipWriter::finish).transpose().map_err(io::Error::from)?;
    new.commit()
}
