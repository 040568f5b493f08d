//! Builds the layouts of tests/data/layout-cases.jsonl.

use dt_core::{Datatype, Distribution, Layout, Order, Result};
use serde_json::Value;

/// The cases align every scalar to its width, which i686 does not.
#[derive(Datatype)]
#[repr(C, align(8))]
struct Aligned<T>(T);

fn leaf(name: &str) -> Result<Layout> {
    match name {
        "i8" => Layout::of::<i8>(),
        "i16" => Layout::of::<i16>(),
        "i32" => Layout::of::<i32>(),
        "i64" => Layout::of::<Aligned<i64>>(),
        "f32" => Layout::of::<f32>(),
        "f64" => Layout::of::<Aligned<f64>>(),
        "c32" => Layout::of::<[f32; 2]>(),
        "c64" => Layout::of::<Aligned<[f64; 2]>>(),
        _ => panic!("no leaf is called {name}"),
    }
}

fn distribution(json: &Value) -> Distribution {
    match (json.as_str(), json["cyclic"].as_u64(), json["block"].as_u64()) {
        (Some("block"), ..) => Distribution::Block,
        (Some("cyclic"), ..) => Distribution::Cyclic(1),
        (Some("none"), ..) => Distribution::None,
        (_, Some(block), _) => Distribution::Cyclic(block),
        (.., Some(block)) => Distribution::BlockOf(block),
        _ => panic!("{json} is no distribution"),
    }
}

pub fn build(json: &Value) -> Result<Layout> {
    let Some((constructor, args)) = json.as_object().and_then(|object| object.iter().next()) else {
        return leaf(json.as_str().unwrap());
    };
    if let Some(members) = args.as_array() {
        let column = |key| members.iter().map(|member| member[key].as_i64().unwrap()).collect::<Vec<_>>();
        let layouts = members.iter().map(|member| build(&member["of"])).collect::<Result<Vec<_>>>()?;
        return Layout::structure(&column("block_len"), &column("offset"), &layouts);
    }
    let int = |key| args[key].as_i64().unwrap();
    let list = |key| args[key].as_array().unwrap().iter().map(|n| n.as_i64().unwrap()).collect::<Vec<_>>();
    let (of, order) =
        (&build(&args["of"])?, if args["order"] == "fortran" { Order::Fortran } else { Order::C });
    match constructor.as_str() {
        "contiguous" => Layout::contiguous(int("count"), of),
        "vector" => Layout::vector(int("count"), int("block_len"), int("stride"), of),
        "hvector" => Layout::hvector(int("count"), int("block_len"), int("stride"), of),
        "indexed" => Layout::indexed(&list("block_lens"), &list("starts"), of),
        "hindexed" => Layout::hindexed(&list("block_lens"), &list("starts"), of),
        "indexed_block" => Layout::indexed_block(int("block_len"), &list("starts"), of),
        "hindexed_block" => Layout::hindexed_block(int("block_len"), &list("starts"), of),
        "resized" => Layout::resized(of, int("lb"), int("extent")),
        "subarray" => Layout::subarray(&list("sizes"), &list("subsizes"), &list("starts"), order, of),
        "darray" => {
            let distributions: Vec<_> =
                args["distribs"].as_array().unwrap().iter().map(distribution).collect();
            let size: i64 = list("procs").iter().product();
            Layout::darray(size, int("rank"), &list("sizes"), &distributions, &list("procs"), order, of)
        }
        _ => panic!("no constructor is called {constructor}"),
    }
}

pub fn read(path: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let cases: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!cases.is_empty(), "{path} has no case");
    cases
}

/// The memory under a case's `count` copies, with a little to spare, and the index of its origin.
pub fn memory(layout: &Layout, count: usize) -> (Vec<u8>, usize) {
    let reach = (count.max(1) as i64 - 1) * layout.extent();
    let low = (layout.true_lb() + reach.min(0)).min(0) - 3;
    let high = (layout.true_lb() + layout.true_extent() + reach.max(0)).max(0) + 3;
    ((low..high).map(|at| (131 * at + 7).rem_euclid(251) as u8).collect(), -low as usize)
}
