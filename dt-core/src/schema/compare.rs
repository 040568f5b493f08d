//! Finds the first place where two definitions differ. The peer's may be any bytes at all.

use super::definition::{
    ARRAY, BUFFER, Definition, ENUM, Edge, SCALAR, SIGNATURE, STRUCT, StoredNode, TEXT, VERSION,
};
use crate::error::{Error, Result, error};
use crate::type_map::Dialect;
use crate::version;
use alloc::collections::{BTreeSet, VecDeque};
use alloc::format;
use alloc::string::String;

impl Definition {
    /// Checks that a peer's definition is the same as this one. If not, the error names the first
    /// field that differs, and what each side has there.
    pub fn compare(&self, peer: &Self) -> Result<()> {
        self.compare_as(peer, "the peer")
    }

    /// Compares with the definition that `who` has. One that was read from bytes may be loose.
    pub(crate) fn compare_as(&self, peer: &Self, who: &str) -> Result<()> {
        self.compare_nodes(peer, who).or_else(|difference| {
            let (made, read) = match (self.source, peer.source) {
                (Some(made), None) => (made, peer),
                (None, Some(made)) => (made, self),
                _ => return Err(difference),
            };
            Self::in_dialect(made, Dialect::Loose).compare_nodes(read, who).or(Err(difference))
        })
    }

    /// Against a view, only the signatures count.
    fn compare_nodes(&self, peer: &Self, who: &str) -> Result<()> {
        self.validate().and_then(|()| peer.validate())?;
        if self.nodes == peer.nodes && self.nodes[0].kind != SIGNATURE {
            return Ok(());
        }
        let differ = |path: String, (theirs, ours): (String, String)| -> Error {
            error!(Mismatch, "{who} has {theirs}, we have {ours}").with_path(path)
        };
        if self.nodes[0].kind == SIGNATURE || peer.nodes[0].kind == SIGNATURE {
            let spell = |side: &Self| {
                side.flat_signature().map_or_else(|| side.spell(0), |signature| format!("{signature}"))
            };
            let same = self.signature.is_some() && self.signature == peer.signature;
            return if same { Ok(()) } else { Err(differ(self.name.clone(), (spell(peer), spell(self)))) };
        }
        let mut queue = VecDeque::from([(0, 0, self.name.clone())]);
        let mut seen = BTreeSet::from([(0, 0)]);
        while let Some((mut a, mut b, path)) = queue.pop_front() {
            // Arrays and buffers are reported whole: `[f32; 3]`, not the `f32` in it.
            let whole = (b, a);
            let mut levels = self.nodes.len();
            let (ours, theirs) = loop {
                let (ours, theirs) = (&self.nodes[a as usize], &peer.nodes[b as usize]);
                if (ours.kind, ours.number) != (theirs.kind, theirs.number) {
                    return Err(differ(path, (peer.spell(whole.0), self.spell(whole.1))));
                } else if !matches!(ours.kind, ARRAY | BUFFER) || levels == 0 {
                    break (ours, theirs);
                }
                a = ours.edges[0].node;
                b = theirs.edges[0].node;
                levels -= 1;
            };
            for index in 0..ours.edges.len().max(theirs.edges.len()) {
                let (Some(our), Some(their)) = (ours.edges.get(index), theirs.edges.get(index)) else {
                    return Err(differ(path, (member(theirs, index), member(ours, index))));
                };
                if our.name != their.name {
                    let lacks = |node: &StoredNode, edge: &Edge| {
                        node.edges.iter().all(|other| other.name != edge.name)
                    };
                    if lacks(theirs, our) != lacks(ours, their) {
                        let (owner, extra) = if lacks(theirs, our) {
                            ("we have".into(), ours)
                        } else {
                            (format!("{who} has"), theirs)
                        };
                        return Err(error!(Mismatch, "only {owner} {}", member(extra, index)).with_path(path));
                    }
                    return Err(differ(path, (member(theirs, index), member(ours, index))));
                }
                let path = format!("{path}{}{}", if ours.kind == ENUM { "::" } else { "." }, our.name);
                if our.rule != their.rule {
                    return Err(differ(path, (rule(theirs, their), rule(ours, our))));
                }
                if seen.insert((our.node, their.node)) {
                    queue.push_back((our.node, their.node, path));
                }
            }
            // Between honest definitions, each of our nodes meets only one of theirs.
            if seen.len() > self.nodes.len() * 64 + 4096 {
                return Err(damaged());
            }
        }
        Ok(())
    }

    pub(super) fn validate(&self) -> Result<()> {
        version::check("definition", self.version, VERSION)?;
        let valid = |node: &StoredNode| {
            let edges = match node.kind {
                SCALAR | TEXT | SIGNATURE => node.edges.is_empty(),
                ARRAY | BUFFER => node.edges.len() == 1,
                kind => matches!(kind, STRUCT | ENUM),
            };
            edges && node.edges.iter().all(|edge| (edge.node as usize) < self.nodes.len())
        };
        if !self.nodes.is_empty() && self.nodes.iter().all(valid) { Ok(()) } else { Err(damaged()) }
    }

    fn spell(&self, node: u32) -> String {
        self.noted_nodes().map_or("an unknown type".into(), |nodes| nodes.spell(node as usize))
    }
}

pub(super) fn damaged() -> Error {
    error!(Damaged, "the definition is damaged")
}

fn member(node: &StoredNode, index: usize) -> String {
    let noun = if node.kind == ENUM { "variant" } else { "field" };
    node.edges
        .get(index)
        .map_or_else(|| format!("no more {noun}s"), |edge| format!("{noun} `{}`", edge.name.escape_debug()))
}

fn rule(node: &StoredNode, edge: &Edge) -> String {
    match (node.kind, edge.rule.escape_debug()) {
        (ENUM, tag) => format!("tag {tag}"),
        _ if edge.rule.is_empty() => "no len".into(),
        (_, len) => format!("len = {len}"),
    }
}
