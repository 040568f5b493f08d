struct Region;

#[derive(dt_core::Datatype)]
struct Tile {
    regions: Vec<Region>,
}

fn main() {
    let mut tile: Tile = dt_core::unpack(&[]).unwrap();
    let bytes = dt_core::pack(&tile).unwrap();
    dt_core::unpack_into(&mut tile, &bytes).unwrap();
}
