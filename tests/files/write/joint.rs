//! A file of several writers has the frame that one would write.

use crate::common::failure;
use crate::{Grain, grain, open, saved};
use dt_core::{Config, Datatype, Result};
use dt_file::joint::{Share, WriteAt, Writer};
use ndarray::Array2;

#[derive(Default)]
struct Memory(Vec<u8>);

impl WriteAt for Memory {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> std::io::Result<()> {
        let range = offset as usize..offset as usize + bytes.len();
        self.0.resize(self.0.len().max(range.end), 0);
        self.0[range].copy_from_slice(bytes);
        Ok(())
    }
}

#[derive(Datatype)]
struct Parts {
    first: Grain,
    grains: Vec<Grain>,
    step: u8,
    ids: Vec<u32>,
    heat: Array2<u32>,
    note: String,
    last: [u64; 9_000],
}

fn written(parts: &Parts, cuts: &[usize]) -> Result<Vec<u8>> {
    let config = Config::new();
    let shares = |cut: &[usize]| {
        Ok([
            Share::value(&config, "first", &parts.first)?,
            Share::list(&config, "grains", &parts.grains[cut[0]..cut[1]])?,
            Share::value(&config, "step", &parts.step)?,
            Share::list(&config, "ids", &parts.ids[cut[0]..cut[1]])?,
            Share::array::<u32>(&config, "heat", &[200, 100])?,
            Share::value(&config, "note", &parts.note)?,
            Share::value(&config, "last", &parts.last)?,
        ])
    };
    let all = cuts.windows(2).map(shares).collect::<Result<Vec<_>>>()?;
    let outlines: Vec<Vec<_>> =
        all.iter().map(|shares| shares.iter().map(Share::outline).collect()).collect();
    let (mut file, mut writers) = (Memory::default(), Vec::new());
    for (rank, shares) in all.iter().enumerate() {
        let mut writer = Writer::new(&config, rank, &outlines, shares)?;
        shares.iter().enumerate().try_for_each(|(part, share)| writer.write(&mut file, part, share))?;
        let cells = &parts.heat.as_slice().unwrap()[cuts[rank]..cuts[rank + 1]];
        writer.write_elements(&mut file, 4, cuts[rank] as u64, &dt_core::pack(dt_core::items(cells))?)?;
        writers.push(writer);
    }
    writers.remove(0).finish(&mut file, writers.into_iter().map(Writer::receipt))?;
    Ok(file.0)
}

#[test]
fn only_the_shares_depend_on_the_writers() -> Result<()> {
    let parts = Parts {
        first: grain(6),
        grains: (0..20_000).map(grain).collect(),
        step: 3,
        ids: (0..20_000).collect(),
        heat: Array2::from_shape_fn((200, 100), |(row, column)| (row * 1_000 + column) as u32),
        note: "short".into(),
        last: [4; 9_000],
    };
    let (expected, mut frame) = (saved(&parts), Vec::new());
    dt_core::write_frame(&parts, &mut frame)?;
    assert!(open(expected.clone()).check()?.is_empty());
    for cuts in [&[0, 20_000][..], &[0, 0, 7, 9_001, 9_001, 20_000, 20_000]] {
        let bytes = written(&parts, cuts)?;
        assert!(bytes.starts_with(&frame) && (cuts.len() > 2 || bytes == expected));
        let file = open(bytes);
        assert!(file.check()?.is_empty());
        let shares = |path| Ok::<_, dt_core::Error>(file.root()?.at(path)?.shares().map(<[u64]>::to_vec));
        let wanted = (cuts.len() > 2).then(|| vec![0, 7, 8_994, 0, 10_999, 0]);
        assert_eq!([shares("grains")?, shares("ids")?], [wanted.clone(), wanted]);
        assert_eq!([shares("ids[..5]")?, shares("step")?], [None, None]);
    }
    assert!(failure(written(&parts, &[0, 19_999])).contains("does not make up"));
    Ok(())
}

#[test]
fn writers_must_agree() -> Result<()> {
    let config = Config::new();
    let refusal = |ours: Share<'_>, theirs: Share<'_>| {
        failure(Writer::new(&config, 0, &[vec![ours.outline()], vec![theirs.outline()]], &[ours]))
    };
    let one = || Share::value(&config, "a", &1_u8);
    assert_eq!(
        refusal(one()?, Share::value(&config, "a", &2_u8)?),
        "a: rank 1 has another value than rank 0"
    );
    assert_eq!(refusal(one()?, Share::value(&config, "a", &1_i8)?), "a: rank 1 has another type than rank 0");
    let little = config.byte_order(dt_core::ByteOrder::Little);
    assert!(refusal(one()?, Share::value(&little, "a", &1_u8)?).contains("another byte order"));
    assert!(refusal(one()?, Share::value(&config, "b", &1_u8)?).contains("has the parts [\"b\"]"));
    assert!(
        refusal(Share::array::<u8>(&config, "a", &[1])?, Share::array::<u8>(&config, "a", &[2])?)
            .contains("shape")
    );
    assert!(
        failure(Writer::new(&config, 0, &[vec![one()?.outline(); 2]], &[one()?, one()?]))
            .contains("two parts")
    );
    assert!(failure(Share::value(&config, "a.b", &1_u8)).contains("cannot stand in a path"));
    Ok(())
}

#[test]
fn the_limit_on_elements_with_no_bytes_is_for_all_writers_together() -> Result<()> {
    #[derive(Clone, Datatype, Default)]
    struct Cache(#[datatype(skip)] [u64; 16]);
    let (config, caches) = (Config::new().max_memory(1 << 20), vec![Cache::default(); 5_000]);
    let share = [Share::list(&config, "caches", &caches)?];
    let written_by = |count: usize| {
        let (mut file, mut writers) = (Memory::default(), Vec::new());
        for rank in 0..count {
            writers.push(Writer::new(&config, rank, &vec![vec![share[0].outline()]; count], &share)?);
            writers[rank].write(&mut file, 0, &share[0])?;
        }
        writers.remove(0).finish(&mut file, writers.into_iter().map(Writer::receipt))
    };
    written_by(1)?;
    assert!(failure(written_by(2)).contains("raise it with Config::max_memory"));
    Ok(())
}
