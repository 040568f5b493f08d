//! One file that several processes write at once. `dt-mpi` does that for you; this is for other transports.
//!
//! The file holds a struct with a field for each named part, and only its index depends on how many have written it.
//! Each process makes its [`Share`] of every part, and sends their [`Outline`]s to all. Each then makes a
//! [`Writer`] and writes its shares, and the first finishes the file with the [`Receipt`]s of the others.
//!
//! ```
//! use dt_file::joint::{Share, WriteAt, Writer};
//!
//! struct Memory(Vec<u8>);
//!
//! impl WriteAt for Memory {
//!     fn write_at(&mut self, offset: u64, bytes: &[u8]) -> std::io::Result<()> {
//!         let range = offset as usize..offset as usize + bytes.len();
//!         self.0.resize(self.0.len().max(range.end), 0);
//!         self.0[range].copy_from_slice(bytes);
//!         Ok(())
//!     }
//! }
//!
//! let (config, mut file) = (dt_core::Config::new(), Memory(Vec::new()));
//! let shares = [Share::list(&config, "ids", &[1, 2])?, Share::list(&config, "ids", &[3])?];
//! let outlines = [vec![shares[0].outline()], vec![shares[1].outline()]];
//! let mut second = Writer::new(&config, 1, &outlines, &shares[1..])?;
//! second.write(&mut file, 0, &shares[1])?;
//! let mut first = Writer::new(&config, 0, &outlines, &shares[..1])?;
//! first.write(&mut file, 0, &shares[0])?;
//! first.finish(&mut file, [second.receipt()])?;
//!
//! let file = dt_file::File::new(std::io::Cursor::new(file.0), &config)?;
//! assert_eq!(file.read_at::<Vec<i32>>("ids")?, [1, 2, 3]);
//! # Ok::<(), dt_core::Error>(())
//! ```

pub use super::output::{Receipt, WriteAt};
pub use super::replace::sync;
pub use super::share::{Outline, Share};

use super::indexer::{Indexer, Stretch};
use super::output::Output;
use super::share::{Graph, Role, compare};
use crate::JOINT;
use crate::index::marks::Marker;
use crate::index::notes::Notes;
use crate::types::Types;
use crate::walk::{Open, Place};
use dt_core::definition::{Member, Node};
use dt_core::transport::{FrameHead, byteless_limit};
use dt_core::{Config, Definition, Result};

/// Where a part is in the message.
#[derive(Debug)]
struct Placed {
    node: usize,
    start: Place,
    end: Place,
    /// Of all a list's elements.
    count: u64,
    /// The index and the place of this process's first element.
    own: (u64, Place),
}

fn past(at: Place, outline: &Outline) -> Place {
    Place { offset: at.offset + outline.bytes, lengths: at.lengths + outline.lengths }
}

impl Placed {
    fn new(node: usize, start: Place, rank: usize, outlines: &[&Outline]) -> Self {
        if outlines[0].role != Role::List {
            return Self { node, start, end: past(start, outlines[0]), count: 0, own: (0, start) };
        }
        let first = Place { offset: start.offset + 8, ..start };
        let after = |outlines: &[&Outline]| {
            outlines.iter().fold((0, first), |(count, at), next| (count + next.count, past(at, next)))
        };
        let (count, end) = after(outlines);
        Self { node, start, end, count, own: after(&outlines[..rank]) }
    }
}

/// One process's hand in a file.
#[derive(Debug)]
pub struct Writer {
    config: Config,
    rank: usize,
    types: Types,
    notes: Notes,
    parts: Vec<Placed>,
    output: Output,
}

impl Writer {
    /// Lays the file out, from the outlines of every process in order, and the shares of the one with this `rank`.
    /// Where the processes do not agree, each gets the same error.
    ///
    /// # Panics
    ///
    /// If the outlines at `rank` are not those of the shares.
    pub fn new(
        config: &Config,
        rank: usize,
        outlines: &[Vec<Outline>],
        shares: &[Share<'_>],
    ) -> Result<Self> {
        assert_eq!(outlines[rank].len(), shares.len(), "each share has an outline");
        outlines.iter().enumerate().try_for_each(|(rank, ours)| compare(rank, ours, &outlines[0]))?;
        let mut graph = Graph::new(vec![Node::View]);
        let mut members = Vec::<Member>::new();
        for Share { outline: Outline { name, .. }, graph: own, .. } in shares {
            if members.iter().any(|member| member.name == *name) {
                return Err(error!(Layout, "two parts are called `{name}`"));
            }
            members.push(Member::new(name, "", graph.graft(own)));
        }
        graph.nodes[0] = Node::Struct(members);
        let definition = Definition::from_nodes(JOINT, &graph.nodes)?;
        let full =
            Some(graph.full_definition(JOINT)?).filter(|full| full.notes().iter().any(Option::is_some));
        let mut notes = Notes::new(0, full);
        let types = notes.types(&definition, 0)?;

        let mut parts = Vec::new();
        let mut end = Place::default();
        for (index, member) in types.members(0).iter().enumerate() {
            let outlines: Vec<_> = outlines.iter().map(|all| &all[index]).collect();
            let part = Placed::new(member.node, end, rank, &outlines);
            if outlines.len() > 1 && outlines[0].role == Role::List {
                notes.shares.push((end.offset, outlines.iter().map(|outline| outline.count).collect()));
            }
            end = part.end;
            parts.push(part);
        }
        let output = Output::new(&FrameHead::new(config, definition, end.offset))?;
        Ok(Self { config: *config, rank, types, notes, parts, output })
    }

    /// Writes this process's share of the part with this index.
    pub fn write(&mut self, file: &mut dyn WriteAt, part: usize, share: &Share<'_>) -> Result<()> {
        let Placed { node, start, end, count, own: (done, at) } = self.parts[part];
        let list = Open { node, start, number: count, done };
        let is_ragged =
            self.types.element(node).is_some_and(|element| self.types.packed_size(element).is_none());
        let stretch = match share.outline.role {
            Role::List if is_ragged => Stretch::Elements(list, done + share.outline.count),
            Role::List => Stretch::Fixed,
            _ if self.rank == 0 => Stretch::Value(node),
            _ => return Ok(()),
        };
        if share.outline.role == Role::List && self.rank == 0 {
            let mut marker = Marker::new(&self.types, ());
            marker.close(&list, end, end);
            self.output.receipt.marks.extend(marker.marks);
            self.output.payload(file, start.offset, &self.config.pack(&count)?)?;
        }
        let mut indexer = Indexer::new(&mut self.output, file, &self.types, stretch, at);
        let byteless = (share.pack)(&mut indexer)?;
        if indexer.finish()?.lengths != at.lengths + share.outline.lengths {
            let changed = error!(
                Length,
                "the value has changed since it was measured; a proxy must give the same each time"
            );
            return Err(changed.with_path(&share.outline.name));
        }
        self.output.receipt.byteless = self.output.receipt.byteless.saturating_add(byteless);
        Ok(())
    }

    /// Writes the packed elements of an array from the index `first` on, counted in C order.
    ///
    /// # Panics
    ///
    /// If that part is no array.
    pub fn write_elements(
        &mut self,
        file: &mut dyn WriteAt,
        part: usize,
        first: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let Placed { node, start, .. } = self.parts[part];
        let array = self.types.dimensioned(node).expect("the part is an array");
        let each = self.types.packed_size(array.element).unwrap_or(0);
        let offset = start.offset + 8 * array.rank.unwrap_or(0) + first * each;
        self.output.payload(file, offset, bytes)
    }

    /// Ends the work of any process but the first.
    pub fn receipt(self) -> Receipt {
        self.output.receipt
    }

    /// Ends the work of the first process, and makes the file whole. It is an error if any byte is missing.
    pub fn finish(mut self, file: &mut dyn WriteAt, others: impl IntoIterator<Item = Receipt>) -> Result<()> {
        others.into_iter().for_each(|receipt| self.output.merge(receipt));
        let mut marker = Marker::new(&self.types, ());
        let mut root = Open { node: 0, start: Place::default(), number: 0, done: 0 };
        let mut from = root.start;
        for part in self.parts.iter().filter(|part| self.types.packed_size(part.node).is_none()) {
            marker.pass(&root, from, part.end);
            root.done += 1;
            from = part.end;
        }
        let end = self.parts.last().map_or(from, |part| part.end);
        marker.close(&root, from, end);
        let limit = byteless_limit(&self.config, end.offset);
        if self.output.receipt.byteless > limit {
            return Err(error!(
                Limit,
                "the elements that have no bytes take more than the limit of {limit}; raise it with Config::max_memory"
            ));
        }
        self.output.receipt.marks.extend(marker.marks);
        self.output.head(file)?;
        self.output.finish(file, end.lengths, &self.notes)
    }
}
