use crate::{Tile, failure, on_ranks, tile};
use dt_core::{Catalogue, Datatype, ErrorKind, Translation};
use dt_mpi::Comm;
use mpi::traits::*;

#[test]
fn values_of_different_sizes() {
    on_ranks(4, |world| {
        let (comm, rank) = (&Comm::new(world)?, world.rank());
        let of = |rank: i32| tile(rank, 7000 * rank as u32);
        let all: Vec<Tile> = (0..4).map(of).collect();
        let mut value = of(rank);
        comm.broadcast(&mut value, 2)?;
        assert_eq!(value, of(2));
        assert_eq!(comm.gather(&of(rank), 1)?, (rank == 1).then(|| all.clone()));
        assert_eq!(comm.all_gather::<Tile>(&of(rank))?, all);
        assert_eq!(comm.scatter(if rank == 3 { &all[..] } else { &[] }, 3)?, of(rank));
        let pair = |from: i32, to: i32| vec![(from as u8, to); (from * to) as usize];
        assert_eq!(
            comm.all_to_all(&[0, 1, 2, 3].map(|to| pair(rank, to)))?,
            [0, 1, 2, 3].map(|from| pair(from, rank))
        );
        Ok(())
    });
}

/// An empty `Vec<u8>` has the address that is Open MPI's `MPI_IN_PLACE`.
#[test]
fn empty_vectors() {
    on_ranks(2, |world| {
        let (comm, empty) = (&Comm::new(world)?, vec![Vec::<u8>::new(); 2]);
        assert_eq!(comm.all_to_all(&empty)?, empty);
        assert_eq!(comm.all_gather::<Vec<u8>>(&empty[0])?, empty);
        assert_eq!(comm.scatter(&empty, 0)?, empty[0]);
        assert_eq!(comm.gather::<()>(&(), 0)?.map(|all| all.len()), (world.rank() == 0).then_some(2));
        Ok(())
    });
}

#[test]
fn one_ranks_error_reaches_all() {
    on_ranks(3, |world| {
        let (comm, rank) = (&Comm::new(world)?, world.rank());
        let mut value = Tile { n: (rank == 1).into(), ..Tile::default() };
        let values = vec![value.clone(); 3];
        let prefix = if rank == 1 { "" } else { "rank 1 failed: " };
        let errors = [
            failure(comm.all_gather::<Tile>(&value)),
            failure(comm.gather::<Tile>(&value, 0)),
            failure(comm.all_to_all(&values)),
            failure(comm.scatter(&values, 1)),
            failure(comm.broadcast(&mut value, 1)),
        ];
        assert_eq!(
            errors.to_vec(),
            vec![format!("{prefix}Tile.red: len is 1 but the Vec holds 0 (at byte 4)"); 5]
        );
        assert_eq!(
            failure(comm.all_to_all(&vec![0; if rank == 1 { 2 } else { 3 }])),
            format!("{prefix}2 values cannot go one each to 3 ranks")
        );

        let mixed = if rank == 2 { comm.all_gather::<i32>(&1.0_f32) } else { comm.all_gather::<i32>(&1) };
        assert_eq!(mixed.unwrap_err().kind(), ErrorKind::Mismatch);
        assert_eq!(comm.all_gather::<i32>(&rank)?, [0, 1, 2]);
        Ok(())
    });
}

#[test]
fn catalogues_and_machines() {
    #[derive(Datatype)]
    struct Particle<T> {
        pos: [T; 3],
    }
    on_ranks(3, |world| {
        let (comm, common) = (&Comm::new(world)?, Catalogue::new().with::<Tile>());
        comm.compare_catalogues(&common)?;
        let (ours, expected) = match world.rank() {
            2 => (
                common.with_name::<Particle<f32>>("Particle"),
                "rank 0 differs: Particle.pos: the peer has [f64; 3], we have [f32; 3]",
            ),
            _ => (
                common.with_name::<Particle<f64>>("Particle"),
                "rank 2 differs: Particle.pos: the peer has [f32; 3], we have [f64; 3]",
            ),
        };
        assert_eq!(failure(comm.compare_catalogues(&ours)), expected);

        let peers = comm.peers::<Particle<f64>>()?;
        assert!(
            peers.is_homogeneous()
                && peers.architectures().len() == 3
                && peers.cheapest_order() == dt_core::ByteOrder::NATIVE
        );
        assert_eq!(peers.byte_safety().translation(), Translation::Identical);
        assert_eq!(
            comm.peers::<Tile>()?.byte_safety_with(1).to_string(),
            "needs repacking: Tile.red is behind a pointer"
        );
        Ok(())
    });
}
