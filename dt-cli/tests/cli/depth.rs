//! Values as deep as the default limits let a program save.

use crate::*;
use std::collections::BTreeMap;

/// Wraps a leaf in `levels`, and runs each command on that. `leaf` takes the number that the two files differ in.
fn assert_commands_reach_the_leaf<T: dt_core::Pack>(levels: usize, leaf: fn(u32) -> T, wrap: fn(T) -> T) {
    let folder = Folder::new();
    let save = || {
        for (name, number) in [("a.dt", 123_456), ("b.dt", 654_321)] {
            folder.save(name, &(0..levels).fold(leaf(number), |inner, _| wrap(inner)));
        }
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(256 << 20).spawn_scoped(scope, save).unwrap();
    });
    assert_has(&folder.dt(&["get", "a.dt"], 0), &["123456"]);
    assert_has(&folder.dt(&["show", "a.dt"], 0), &["holds its own type"]);
    assert_eq!(folder.dt(&["check", "a.dt"], 0), "a.dt: whole\n");
    assert_has(&folder.dt(&["diff", "a.dt", "b.dt"], 1), &[": 123456 against 654321\n"]);
}

#[test]
fn a_tree_of_lists_or_of_maps() {
    #[derive(Datatype)]
    struct Lists(u32, Vec<Lists>);
    #[derive(Datatype)]
    struct Maps(u32, BTreeMap<u8, Maps>);
    assert_commands_reach_the_leaf(510, |number| Lists(number, vec![]), |inner| Lists(0, vec![inner]));
    assert_commands_reach_the_leaf(
        420,
        |number| Maps(number, [].into()),
        |inner| Maps(0, [(1, inner)].into()),
    );
}

#[test]
fn a_tree_with_many_types_to_each_level() {
    #[derive(Datatype)]
    enum Five {
        Leaf(u32),
        Branch((Option<Box<Five>>,)),
    }
    type Three<T> = Option<(T,)>;
    #[derive(Datatype)]
    struct Sixteen(u32, Three<Three<Three<Three<Three<Box<Sixteen>>>>>>);
    fn three<T>(inner: T) -> Three<T> {
        Some((inner,))
    }
    assert_commands_reach_the_leaf(420, Five::Leaf, |inner| Five::Branch((Some(inner.into()),)));
    assert_commands_reach_the_leaf(
        510,
        |number| Sixteen(number, None),
        |inner| Sixteen(0, three(three(three(three(three(inner.into())))))),
    );
}
