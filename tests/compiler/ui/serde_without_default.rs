use dt_core::Datatype;

#[derive(Datatype)]
struct Peer {
    #[datatype(serde)]
    host: std::net::Ipv4Addr,
}

fn main() {}
