//! Writes files from the words of docs/wire-format.md, with any content behind true checksums.

use dt_core::Datatype;

#[derive(Clone, Datatype)]
pub struct Node(pub u8, pub u64, pub Vec<(String, String, u32)>);

pub fn scalar(code: u64) -> Node {
    Node(1, code, vec![])
}

pub fn holding(kind: u8, number: u64, element: u32) -> Node {
    Node(kind, number, vec![(String::new(), String::new(), element)])
}

pub fn members(members: &[(&str, &str, u32)]) -> Node {
    Node(3, 0, members.iter().map(|&(name, len, node)| (name.into(), len.into(), node)).collect())
}

fn sealed(bytes: &[u8]) -> Vec<u8> {
    [bytes, &crc32fast::hash(bytes).to_be_bytes()].concat()
}

pub fn frame(nodes: &[Node], payload: &[u8]) -> Vec<u8> {
    let definition = dt_core::pack(&(1_u32, String::from("T"), None::<u8>, nodes.to_vec())).unwrap();
    let head = (*b"\x89dtf\r\n\x1a\n", 1_u32, true, definition.len() as u32, payload.len() as u64);
    [sealed(&dt_core::pack(&head).unwrap()), sealed(&definition), sealed(payload)].concat()
}

pub fn index(payload: &[u8], lengths: &[u64], marks: &[[u64; 5]]) -> Vec<u8> {
    let numbers =
        |numbers: &[u64]| numbers.iter().flat_map(|number| number.to_be_bytes()).collect::<Vec<_>>();
    let head = [&[0, 0, 0, 2][..], &numbers(&[lengths.len() as u64, marks.len() as u64, 0])].concat();
    let body = [numbers(lengths), numbers(marks.as_flattened())].concat();
    let chunks = payload.chunks(65_536).chain(body.chunks(4_096));
    let sums: Vec<u8> = chunks.flat_map(|chunk| crc32fast::hash(chunk).to_be_bytes()).collect();
    [&b"\x89dti\r\n\x1a\n"[..], &sealed(&head), &body, &sums].concat()
}
