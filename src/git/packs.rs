//! Reads thousands of blobs at once, straight from the repository's packs.
//!
//! Git packs the ledger's notes as chains of deltas on shared bases. gix remembers only the objects
//! that were asked for, so it would resolve those bases again for every note. This reader remembers
//! the bases too, and takes the notes in an order in which each finds its base remembered.

use std::{cmp::Reverse, path::Path};

use anyhow::Result;
use gix::{
    objs::Kind,
    odb::pack::{
        Bundle,
        cache::{DecodeEntry, lru::MemoryCappedHashmap},
        data::{self, entry::Header},
    },
    zlib::Inflate,
};
use rayon::prelude::*;

use super::Repo;
use crate::{
    process::{OrTrace, thread},
    task::Sha,
};

/// The fewest blobs for which it pays to start a thread.
const WORTH_A_THREAD: usize = 500;
/// How many bytes of objects each thread remembers, and the largest that it does.
const MOST_REMEMBERED: usize = 1 << 20;
const LARGEST_REMEMBERED: usize = 64 << 10;

/// What became of one blob on the way through the packs.
enum Outcome<T> {
    Converted(Option<T>),
    /// It is loose, elsewhere or damaged. gix finds it, or says why not.
    Unread,
}

impl Repo {
    /// What `convert` makes of each blob and its key, in any order. Very many are read on every
    /// core.
    pub fn convert_blobs<K: Send + Sync, T: Send>(
        &self,
        mut blobs: Vec<(K, Sha)>,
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
        blobs.par_sort_by_cached_key(|(_, blob)| packs.reading_order(*blob));
        let mut outcomes: Vec<Outcome<T>> = blobs
            .par_iter()
            .with_min_len(WORTH_A_THREAD)
            .map_init(Decoder::default, |decoder, (key, blob)| {
                match decoder.read_blob(&packs, *blob) {
                    Some(data) => Outcome::Converted(convert(key, data)),
                    None => Outcome::Unread,
                }
            })
            .collect();
        for (outcome, (key, blob)) in outcomes.iter_mut().zip(&blobs) {
            if let Outcome::Unread = outcome {
                *outcome = Outcome::Converted(convert(key, &self.read(*blob, Kind::Blob)?));
            }
        }
        // Collected like this, the values stay in the memory that they have.
        let values = outcomes.into_iter().filter_map(|outcome| match outcome {
            Outcome::Converted(value) => value,
            Outcome::Unread => None,
        });
        Ok(values.collect())
    }
}

/// Largest first, since that is where most objects are found.
struct Packs(Vec<Bundle>);

/// Where an object is stored.
#[derive(Clone, Copy)]
struct Place<'a> {
    pack: &'a data::File,
    offset: data::Offset,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ReadingOrder {
    pack: u32,
    /// The offset of each entry, from the first base to the object itself.
    lineage: Vec<data::Offset>,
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

    fn locate(&self, id: Sha) -> Option<Place<'_>> {
        self.0.iter().find_map(|Bundle { pack, index }| {
            let offset = index.pack_offset_at_index(index.lookup(id.0)?);
            Some(Place { pack, offset })
        })
    }

    /// Sorts a packed object right after its delta's base, which is then still remembered.
    fn reading_order(&self, id: Sha) -> Option<ReadingOrder> {
        let place = self.locate(id)?;
        let mut lineage: Vec<_> = place.chain().map(|entry| entry.data_offset).collect();
        lineage.reverse();
        Some(ReadingOrder {
            pack: place.pack.id,
            lineage,
        })
    }
}

impl Place<'_> {
    /// The entry here, then its base, and so on.
    fn chain(self) -> impl Iterator<Item = data::Entry> {
        let base_of = move |entry: &data::Entry| match entry.header {
            // A distance of zero, in a damaged pack, would never end.
            Header::OfsDelta {
                base_distance: distance @ 1..,
            } => {
                let offset = entry.checked_base_pack_offset(distance)?;
                self.pack.entry(offset).ok()
            }
            _ => None,
        };
        std::iter::successors(self.pack.entry(self.offset).ok(), base_of)
    }
}

/// What one thread keeps from one read to the next.
#[derive(Default)]
struct Decoder {
    /// The object that was decoded last.
    data: Vec<u8>,
    inflate: Inflate,
    remembered: SmallObjects,
}

impl Decoder {
    fn read_blob(&mut self, packs: &Packs, id: Sha) -> Option<&[u8]> {
        let place = packs.locate(id)?;
        let mut chain = place.chain();
        let wanted = chain.next()?;
        let mut unknown_bases = Vec::new();
        for base in chain {
            if !base.header.is_delta() || self.remembers(place.pack, &base) {
                break;
            }
            unknown_bases.push(base);
        }
        // Decoding a base is what makes it remembered, so there is no gain in a large one.
        for base in unknown_bases.into_iter().rev() {
            self.decode(place.pack, base)?;
            if self.data.len() > LARGEST_REMEMBERED {
                break;
            }
        }
        match self.decode(place.pack, wanted)? {
            Kind::Blob => Some(&self.data),
            _ => None,
        }
    }

    fn remembers(&mut self, pack: &data::File, entry: &data::Entry) -> bool {
        self.remembered
            .get(pack.id, entry.data_offset, &mut self.data)
            .is_some()
    }

    /// Leaves the object in `self.data`. None if it is damaged, or names its base by id.
    fn decode(&mut self, pack: &data::File, entry: data::Entry) -> Option<Kind> {
        let decoded = pack.decode_entry(
            entry,
            &mut self.data,
            &mut self.inflate,
            &|_base_id, _buffer| Ok(None),
            &mut self.remembered,
        );
        Some(decoded.ok()?.kind)
    }
}

/// A cache of decoded objects in which one large object cannot push out all the others.
struct SmallObjects(MemoryCappedHashmap);

impl Default for SmallObjects {
    fn default() -> Self {
        Self(MemoryCappedHashmap::new(MOST_REMEMBERED))
    }
}

impl DecodeEntry for SmallObjects {
    fn put(&mut self, pack: u32, offset: u64, data: &[u8], kind: Kind, compressed: usize) {
        if data.len() <= LARGEST_REMEMBERED {
            self.0.put(pack, offset, data, kind, compressed);
        }
    }

    fn get(&mut self, pack: u32, offset: u64, out: &mut Vec<u8>) -> Option<(Kind, usize)> {
        self.0.get(pack, offset, out)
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
            assert_eq!(decoder.read_blob(&packs, id), Some(text(number).as_bytes()));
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
