//! A value inside the limit on nesting never overflows the stack, whatever the verb.

use dt_core::{Datatype, Unpack, pack};
use std::collections::HashMap;

fn every_verb<T: Unpack + Send + Sync>(value: T) {
    let work = || {
        let (bytes, shape) = (pack(&value).unwrap(), dt_core::shape(&value).unwrap());
        let mut frame = Vec::new();
        dt_core::write_frame(&value, &mut frame).unwrap();
        let file = dt_file::File::new(std::io::Cursor::new(&frame), &dt_core::Config::new()).unwrap();
        let mut targets = [(); 4].map(|()| dt_core::blank::<T>());
        let [unpacked, copied, assembled, by_name] = &mut targets;
        dt_core::unpack_into(&mut **unpacked, &bytes).unwrap();
        dt_core::copy(&value, &mut **copied).unwrap();
        dt_core::assembler(&mut **assembled).with_shape(&shape).unwrap().put(0, &bytes).unwrap();
        file.root().unwrap().read_into(&mut **by_name).unwrap();
        assert!(targets.iter().all(|target| pack(&**target).unwrap() == bytes));
        // They are dropped by their own recursion, which is not dt's to bound.
        (targets, file.root().unwrap().value().unwrap())
    };
    std::thread::scope(|scope| {
        let small = std::thread::Builder::new().stack_size(256 << 10);
        drop(small.spawn_scoped(scope, work).unwrap().join().unwrap());
    });
}

#[test]
fn nested_maps() {
    #[derive(Datatype)]
    enum Json {
        Null,
        Object(HashMap<String, Json>),
    }
    every_verb((0..500).fold(Json::Null, |inner, _| Json::Object(HashMap::from([(String::new(), inner)]))));
}

#[test]
fn an_enum_with_a_large_variant() {
    #[derive(Datatype)]
    #[allow(clippy::large_enum_variant)]
    enum Tree {
        Leaf([u8; 4096]),
        Boxed(Box<Tree>),
        Listed(Vec<Tree>),
    }
    every_verb((0..500).fold(Tree::Leaf([7; 4096]), |inner, _| Tree::Boxed(inner.into())));
    every_verb((0..500).fold(Tree::Leaf([7; 4096]), |inner, _| Tree::Listed(vec![inner])));
}

#[test]
fn levels_of_many_types_each() {
    #[derive(Datatype)]
    struct Node {
        children: Option<(u8, Kind)>,
    }
    #[derive(Datatype)]
    enum Kind {
        Split([Box<Node>; 1]),
    }
    let leaf = Node { children: None };
    every_verb((0..510).fold(leaf, |inner, _| Node { children: Some((1, Kind::Split([inner.into()]))) }));
}
