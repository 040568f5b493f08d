//! Reading by name gives what unpacking gives, and is safe when the file's type has any changes.
#![no_main]

use dt_core::Definition;
use dt_core::definition::Node;
use dt_fuzz::files::{self, visit};
use dt_fuzz::{Value, config, is_stable, piece};
use std::sync::LazyLock;

static OURS: LazyLock<Vec<Node>> = LazyLock::new(|| Definition::of::<Value>().nodes().unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = &mut &input[..];
    let (config, changes) = (config(input), piece(input));
    let mut nodes = OURS.clone();
    for &[node, other] in changes.as_chunks().0.iter().take(4) {
        let node = &mut nodes[usize::from(node) % OURS.len()];
        match (OURS.get(usize::from(other)), node) {
            (Some(other), node) => *node = other.clone(),
            (None, Node::Struct(members)) => members.reverse(),
            (None, _) => {}
        }
    }
    let Ok(definition) = Definition::from_nodes("Value", &nodes) else { return };
    let Ok(file) = files::open(&config, definition, input, None) else { return };
    let _ = file.root().and_then(|root| visit(&root, &mut 20));
    // An `Option` differs from the file's type, so this goes by name even with no change.
    if let Ok(Some(value)) = file.read::<Option<Value>>() {
        let bytes = is_stable(&value, &config);
        if nodes == *OURS {
            assert_eq!(
                config.pack(&config.max_memory(1 << 24).unpack::<Value>(input).unwrap()).unwrap(),
                bytes
            );
        }
    }
});
