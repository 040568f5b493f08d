//! Particles of varying size drift between the ranks' slabs, and end as in a serial run.
//!
//! ```sh
//! cargo build --release -p dt-mpi --examples
//! mpirun -n 4 target/release/examples/migration
//! ```

use dt_core::{Catalogue, Datatype};
use dt_mpi::Comm;

const STEPS: u32 = 50;

#[derive(Datatype, Debug, PartialEq)]
struct Particle {
    id: u32,
    position: f64,
    velocity: f64,
    /// The steps at which it has wrapped around.
    laps: Vec<u32>,
}

fn particles() -> Vec<Particle> {
    let particle = |id| Particle {
        id,
        position: f64::from(id) / 2000.0,
        velocity: f64::from(id).sin() / 7.0,
        laps: Vec::new(),
    };
    (0..2000).map(particle).collect()
}

fn advance(particles: &mut [Particle], step: u32) {
    for particle in particles {
        particle.position += particle.velocity;
        if !(0.0..1.0).contains(&particle.position) {
            particle.position = particle.position.rem_euclid(1.0);
            particle.laps.push(step);
        }
    }
}

fn main() {
    dt_mpi::run(simulate)
}

fn simulate(comm: &Comm) -> Result<(), Box<dyn std::error::Error>> {
    let ranks = comm.size();
    comm.compare_catalogues(&Catalogue::new().with::<Particle>())?;

    let mut ours = if comm.rank() == 0 { particles() } else { Vec::new() };
    for step in 0..STEPS {
        comm.migrate(&mut ours, |particle| ((particle.position * f64::from(ranks)) as i32).min(ranks - 1))?;
        advance(&mut ours, step);
    }

    if let Some(parts) = comm.gather::<Vec<Particle>>(&ours, 0)? {
        println!("particles on each rank: {:?}", parts.iter().map(Vec::len).collect::<Vec<_>>());
        let (mut all, mut serial): (Vec<_>, _) = (parts.into_iter().flatten().collect(), particles());
        all.sort_by_key(|particle| particle.id);
        (0..STEPS).for_each(|step| advance(&mut serial, step));
        assert_eq!(all, serial);
        println!("identical to a serial run");
    }
    Ok(())
}
