//! Reads thousands of blobs at once, straight from the repository's packs.
//!
//! Git packs the ledger's notes as chains of deltas on shared bases. gix remembers only the objects
//! that were asked for, so it would resolve those bases again for every note. This reader takes the
//! notes in the order of their chains, and keeps the chain that it is on. So it inflates each base once.

use std::{cmp::Reverse, path::Path};

use anyhow::Result;
use gix::{
    objs::Kind,
    odb::pack::{
        Bundle,
        data::{self, entry::Header},
    },
    zlib::{Inflate, Status},
};
use rayon::prelude::*;

use super::{Repo, delta};
use crate::{
    process::{OrTrace, thread},
    task::Sha,
};

/// The fewest blobs for which it pays to start a thread.
const WORTH_A_THREAD: usize = 500;
/// A larger object or a longer chain is left to gix. Together they bound what a thread keeps.
const LARGEST_OBJECT: usize = 256 << 10;
const LONGEST_CHAIN: usize = 256;
/// zlib takes a far slower way through the last 258 bytes of its buffer, and most deltas are shorter
/// than that.
const SPARE_BYTES: usize = 512;

/// What became of one blob on the way through the packs.
enum Outcome<T> {
    Converted(Option<T>),
    /// It is loose, elsewhere, large or damaged. gix finds it, or says why not.
    Unread,
}

impl Repo {
    /// What `convert` makes of each blob and its key, in any order. Very many are read on every
    /// core.
    pub fn convert_blobs<K: Send + Sync, T: Send>(
        &self,
        blobs: Vec<(K, Sha)>,
        convert: impl Fn(&K, &[u8]) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut converted = Vec::with_capacity(blobs.len());
        if blobs.len() < WORTH_A_THREAD * 2 || !thread::has_pool() {
            for (key, blob) in &blobs {
                converted.extend(convert(key, &self.read(*blob, Kind::Blob)?));
            }
            return Ok(converted);
        }

        let packs = Packs::open(&self.common.join("objects/pack"), self.hash_kind());
        let mut wanted: Vec<_> = blobs
            .par_iter()
            .map(|(key, blob)| (packs.chain_to(*blob), key, blob))
            .collect();
        wanted.par_sort_unstable_by(|(one, ..), (other, ..)| one.cmp(other));
        let outcomes: Vec<Outcome<T>> = wanted
            .par_iter()
            .with_min_len(WORTH_A_THREAD)
            .map_init(Decoder::default, |decoder, (chain, key, _)| {
                match chain.as_ref().and_then(|it| decoder.read_blob(&packs, it)) {
                    Some(data) => Outcome::Converted(convert(key, data)),
                    None => Outcome::Unread,
                }
            })
            .collect();
        for (outcome, (_, key, blob)) in outcomes.into_iter().zip(wanted) {
            converted.extend(match outcome {
                Outcome::Converted(value) => value,
                Outcome::Unread => convert(key, &self.read(*blob, Kind::Blob)?),
            });
        }
        Ok(converted)
    }
}

/// Largest first, since that is where most objects are found.
struct Packs(Vec<Bundle>);

/// The entries that make up one blob. It sorts right after the chain of its base.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Chain {
    /// A position in `Packs`.
    pack: usize,
    /// First that of a whole blob, and then those of the deltas on it.
    offsets: Vec<data::Offset>,
}

impl Packs {
    /// A pack that cannot be opened is left out, and its objects are then left to gix.
    fn open(folder: &Path, hash: gix::hash::Kind) -> Self {
        let mut bundles = Vec::new();
        for file in folder.read_dir().into_iter().flatten().flatten() {
            let path = file.path();
            if path.extension().is_some_and(|extension| extension == "idx") {
                bundles.extend(Bundle::at(path, hash).or_trace("open a pack"));
            }
        }
        bundles.sort_by_key(|bundle| Reverse(bundle.index.num_objects()));
        Self(bundles)
    }

    /// None if it is in no pack, is no blob, or names a base by its id.
    fn chain_to(&self, id: Sha) -> Option<Chain> {
        let (pack, mut offset) = self.locate(id)?;
        let mut offsets = Vec::new();
        while offsets.len() < LONGEST_CHAIN {
            offsets.push(offset);
            let entry = self.0[pack].pack.entry(offset).ok()?;
            match entry.header {
                Header::OfsDelta { base_distance } => {
                    offset = entry.checked_base_pack_offset(base_distance)?;
                }
                Header::Blob => {
                    offsets.reverse();
                    return Some(Chain { pack, offsets });
                }
                _ => break,
            }
        }
        None
    }

    fn locate(&self, id: Sha) -> Option<(usize, data::Offset)> {
        let mut indexes = self.0.iter().map(|bundle| &bundle.index).enumerate();
        indexes
            .find_map(|(pack, index)| Some((pack, index.pack_offset_at_index(index.lookup(id.0)?))))
    }
}

/// What one thread keeps from one read to the next.
#[derive(Default)]
struct Decoder {
    /// The object at each entry of the chain that was read last.
    kept: Vec<Kept>,
    inflate: Inflate,
    /// The entry that was inflated last.
    inflated: Vec<u8>,
}

struct Kept {
    pack: usize,
    offset: data::Offset,
    object: Vec<u8>,
}

impl Decoder {
    fn read_blob(&mut self, packs: &Packs, chain: &Chain) -> Option<&[u8]> {
        let Chain { pack, ref offsets } = *chain;
        let side_by_side = self.kept.iter().zip(offsets);
        let shared = side_by_side
            .take_while(|(kept, offset)| kept.pack == pack && kept.offset == **offset)
            .count();
        self.kept.truncate(shared);
        for &offset in &offsets[shared..] {
            self.inflate_entry(&packs.0[pack].pack, offset)?;
            let object = match self.kept.last() {
                Some(base) => delta::apply(&base.object, &self.inflated, LARGEST_OBJECT)?,
                None => self.inflated.clone(),
            };
            self.kept.push(Kept {
                pack,
                offset,
                object,
            });
        }
        Some(&self.kept.last()?.object)
    }

    fn inflate_entry(&mut self, pack: &data::File, offset: data::Offset) -> Option<()> {
        let entry = pack.entry(offset).ok()?;
        let size = usize::try_from(entry.decompressed_size).ok()?;
        if size > LARGEST_OBJECT {
            return None;
        }
        let rest_of_pack = pack.entry_slice(entry.data_offset..pack.data_len() as u64)?;
        self.inflated.resize(size + SPARE_BYTES, 0);
        self.inflate.reset();
        let (status, _read, written) = self.inflate.once(rest_of_pack, &mut self.inflated).ok()?;
        self.inflated.truncate(size);
        (status == Status::StreamEnd && written == size).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::{super::scratch::Scratch, *};

    const COUNT: usize = WORTH_A_THREAD * 2;

    /// Alike enough for git to store most of them as deltas.
    fn text(number: usize) -> String {
        format!("{}note {number}\n", "A line that all share.\n".repeat(9))
    }

    /// Each blob with its number. `pack_options` go to `git pack-objects`.
    fn packed_blobs(scratch: &Scratch, pack_options: &str) -> Vec<(usize, Sha)> {
        let repo = scratch.repo();
        let stage = |number| (number, repo.stage_blob(text(number).as_bytes()).unwrap());
        let blobs: Vec<_> = (0..COUNT).map(stage).collect();
        repo.flush().unwrap();
        let ids: String = blobs.iter().map(|(_, id)| format!("{id}\n")).collect();
        scratch.write("ids", ids);
        let statistics = scratch.sh(&format!(
            "git pack-objects -q --no-reuse-object {pack_options} new <ids
            rm -f .git/objects/pack/*; mv new-* .git/objects/pack
            git verify-pack -s .git/objects/pack/*.idx"
        ));
        assert!(statistics.contains("chain length = 2"), "{statistics}");
        blobs
    }

    #[test]
    fn the_reader_resolves_chains_of_deltas_by_itself() {
        let scratch = Scratch::new();
        let blobs = packed_blobs(&scratch, "--delta-base-offset");
        let folder = scratch.path.join(".git/objects/pack");
        let packs = Packs::open(&folder, gix::hash::Kind::Sha1);
        let mut decoder = Decoder::default();
        for (number, id) in blobs {
            let chain = packs.chain_to(id).unwrap();
            assert_eq!(
                decoder.read_blob(&packs, &chain),
                Some(text(number).as_bytes())
            );
        }
    }

    #[test]
    fn every_blob_is_converted_once_however_it_is_stored() {
        for pack_options in ["--delta-base-offset", ""] {
            let scratch = Scratch::new();
            let mut blobs = packed_blobs(&scratch, pack_options);
            scratch.commit("loose", text(COUNT));
            blobs.push((COUNT, scratch.sha("HEAD:loose")));
            let repo = scratch.repo();
            let staged = repo.stage_blob(text(COUNT + 1).as_bytes()).unwrap();
            blobs.push((COUNT + 1, staged));

            let all_but_the_first = |number: &usize, data: &[u8]| {
                assert_eq!(data, text(*number).as_bytes());
                (*number > 0).then_some(*number)
            };
            let mut numbers = repo
                .convert_blobs(blobs.clone(), all_but_the_first)
                .unwrap();
            numbers.sort();
            assert_eq!(numbers, Vec::from_iter(1..COUNT + 2));

            blobs.push((0, repo.blob_id(b"missing").unwrap()));
            assert!(repo.convert_blobs(blobs, all_but_the_first).is_err());
        }
    }
}
