use dt_core::Datatype;

trait Precision {
    type Real;
}

#[derive(Datatype)]
struct Mass<P: Precision>(P::Real);

#[derive(Datatype)]
struct Body<P: Precision> {
    mass: Mass<P>,
}

fn main() {}
