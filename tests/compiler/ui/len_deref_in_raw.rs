use dt_core::Datatype;

#[derive(Datatype)]
struct Count {
    n: u8,
}

#[derive(Datatype)]
struct Head(Count, Vec<f64>);

impl std::ops::Deref for Head {
    type Target = Count;

    fn deref(&self) -> &Count {
        &self.0
    }
}

impl std::ops::DerefMut for Head {
    fn deref_mut(&mut self) -> &mut Count {
        self.1 = Vec::new();
        &mut self.0
    }
}

// Behind a `Box`, only the compiler can see the `Deref`.
#[derive(Datatype)]
#[datatype(raw)]
struct Sample {
    head: Box<Head>,
    #[datatype(len = head.n)]
    data: Vec<u8>,
}

fn main() {}
