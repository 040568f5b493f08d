//! Files of any type, with any rules, payload and index, read with no type and by any path.
#![no_main]

use dt_core::definition::{Case, Length, Member, Node};
use dt_core::type_map::Scalar;
use dt_core::{Definition, ErrorKind};
use dt_fuzz::files::{self, Tables, visit};
use dt_fuzz::{Value, byte, config, piece};

const NAMES: [&str; 8] = ["0", "1", "a", "shape", "data", "columns", "None", "Some"];
const SCALARS: [Scalar; 7] =
    [Scalar::U8, Scalar::I8, Scalar::U64, Scalar::F16, Scalar::Bool, Scalar::Char, Scalar::I128];
const RULES: [&str; 6] = ["", "a", "self.0", "super", "product(shape)", "a * 2, a"];

fn choose<T: Copy>(input: &mut &[u8], choices: &[T]) -> T {
    choices[usize::from(byte(input)) % choices.len()]
}

/// Mostly small, and sometimes near a power of two.
fn number(input: &mut &[u8]) -> u64 {
    match byte(input) {
        small @ ..192 => small.into(),
        large => (2_u64 << (large - 192)).wrapping_sub(u64::from(byte(input) % 2)),
    }
}

fn rule(input: &mut &[u8]) -> String {
    match RULES.get(usize::from(byte(input) % 8)) {
        Some(rule) => (*rule).into(),
        None => String::from_utf8_lossy(piece(input)).into(),
    }
}

/// The node at `own`, of `count` and a scalar behind them.
fn node(input: &mut &[u8], own: u8, count: u8) -> Node {
    // Few edges lead back: a type that holds itself is walked to the depth limit, which is slow.
    let other = |input: &mut &[u8]| match byte(input) {
        forward @ ..248 => usize::from(own + 1 + forward % (count - own)),
        any => usize::from(any % count),
    };
    let length = |input: &mut &[u8]| choose(input, &[Length::Counted, Length::Computed]);
    let edges = byte(input);
    let names = NAMES
        .iter()
        .cycle()
        .skip(usize::from(edges % 8))
        .take(usize::from(edges / 8 % 4))
        .map(|name| name.to_string());
    match byte(input) % 7 {
        0 => Node::Scalar(choose(input, &SCALARS)),
        1 => Node::Array(number(input), other(input)),
        2 => Node::Buffer(length(input), other(input)),
        3 => Node::Text(length(input)),
        4 => Node::Enum(
            Scalar::U8,
            (0..)
                .zip(names)
                .map(|(discriminant, name)| Case::new(name, discriminant, other(input)))
                .collect(),
        ),
        5 => Node::Struct(names.map(|name| Member::new(name, rule(input), other(input))).collect()),
        _ => Node::View,
    }
}

fn tables(input: &mut &[u8]) -> Tables {
    let lengths = (0..byte(input) % 8).map(|_| number(input)).collect();
    let marks = (0..byte(input) % 4).map(|_| [(); 5].map(|()| number(input))).collect();
    (lengths, marks, (0..byte(input) % 10).map(|_| byte(input) % 7).collect())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = &mut &input[..];
    let (config, count) = (config(input), byte(input) % 8 + 1);
    let _ = dt_file::File::new(std::io::Cursor::new(*input), &config).map(|file| file.check());
    let mut nodes: Vec<_> = (0..count).map(|own| node(input, own, count)).collect();
    nodes.push(Node::Scalar(Scalar::U8));
    let Ok(definition) = Definition::from_nodes("T", &nodes) else { return };
    assert!(!definition.to_string().contains('\x1b'));

    let index = (byte(input) % 2 == 1).then(|| tables(input));
    let path = String::from_utf8_lossy(piece(input));
    let Ok(file) = files::open(&config, definition, input, index) else { return };
    // Each error about nesting takes many walks to the depth limit, so one is enough.
    if file.root().and_then(|root| root.packed_size()).is_err_and(|error| error.kind() == ErrorKind::Limit) {
        return;
    }
    let _ = (file.check(), file.read::<Value>(), file.read_at::<Vec<(u8, Option<f32>)>>(&path));
    if let Ok(root) = file.root() {
        let _ = (root.value(), visit(&root, &mut 50), root.at(&path).and_then(|part| part.value()));
    }
});
