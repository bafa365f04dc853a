//! Reads objects straight from the repository's own files.
//!
//! Git packs the ledger's notes as deltas on shared bases. gix remembers only the objects that were asked for, so it
//! would resolve those bases again for every note.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use gix::{
    objs::Kind,
    odb::{
        loose,
        pack::{
            Bundle,
            cache::{DecodeEntry, lru::MemoryCappedHashmap},
            data::{self, entry::Header},
        },
    },
    zlib::Inflate,
};

use crate::task::Sha;

pub(super) struct Store {
    loose: loose::Store,
    /// Largest first, each opened when it is first needed.
    packs: OnceLock<Vec<(PathBuf, OnceLock<Option<Bundle>>)>>,
}

/// What one thread keeps from one read to the next.
pub(super) struct Scratch {
    pub data: Vec<u8>,
    inflate: Inflate,
    resolved: MemoryCappedHashmap,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { data: Vec::new(), inflate: Inflate::default(), resolved: MemoryCappedHashmap::new(1 << 20) }
    }
}

impl Store {
    pub fn at(objects: &Path, hash: gix::hash::Kind) -> Self {
        Self { loose: loose::Store::at(objects, hash), packs: OnceLock::new() }
    }

    /// Sorts a packed object right after its delta's base, which is then still remembered.
    pub fn reading_order(&self, id: Sha) -> Option<(u32, Vec<data::Offset>)> {
        let (Bundle { pack, .. }, offset) = self.locate(id)?;
        let mut lineage: Vec<_> = chain(pack, offset).map(|entry| entry.data_offset).collect();
        lineage.reverse();
        Some((pack.id, lineage))
    }

    /// The pack that has an object, and where.
    fn locate(&self, id: Sha) -> Option<(&Bundle, data::Offset)> {
        let list = || {
            let files = self.loose.path().join("pack").read_dir().into_iter().flatten().flatten();
            let mut indexes: Vec<_> = files.map(|file| file.path()).collect();
            indexes.retain(|path| path.extension().is_some_and(|extension| extension == "idx"));
            indexes.sort_by_cached_key(|path| Reverse(path.metadata().map_or(0, |found| found.len())));
            indexes.into_iter().map(|path| (path, OnceLock::new())).collect()
        };
        self.packs.get_or_init(list).iter().find_map(|(path, opened)| {
            let bundle = opened.get_or_init(|| Bundle::at(path, self.loose.object_hash()).ok()).as_ref()?;
            Some((bundle, bundle.index.pack_offset_at_index(bundle.index.lookup(id.0)?)))
        })
    }

    /// Leaves the object in `scratch.data`. None for any that is elsewhere or damaged: gix finds it, or says why not.
    pub fn read(&self, id: Sha, scratch: &mut Scratch) -> Option<Kind> {
        let loose = |scratch: &mut Scratch| Some(self.loose.try_find(&id.0, &mut scratch.data).ok()??.kind);
        let packed = |scratch: &mut Scratch| self.locate(id).and_then(|(bundle, at)| scratch.resolve(&bundle.pack, at));
        // Opening a pack costs more than looking for a file, and searching an open one less.
        match self.packs.get() {
            None => loose(scratch).or_else(|| packed(scratch)),
            Some(_) => packed(scratch).or_else(|| loose(scratch)),
        }
    }
}

/// The entry at `offset`, then its base, and so on.
fn chain(pack: &data::File, offset: data::Offset) -> impl Iterator<Item = data::Entry> {
    std::iter::successors(pack.entry(offset).ok(), |entry| match entry.header {
        Header::OfsDelta { base_distance: distance @ 1.. } => {
            pack.entry(entry.checked_base_pack_offset(distance)?).ok()
        }
        _ => None,
    })
}

impl Scratch {
    /// Decodes each delta on the way to the object at `offset`, so that all of them are remembered.
    fn resolve(&mut self, pack: &data::File, offset: data::Offset) -> Option<Kind> {
        let Self { data, inflate, resolved } = self;
        let mut chain = chain(pack, offset);
        let wanted = chain.next()?;
        let unknown =
            chain.take_while(|base| base.header.is_delta() && resolved.get(pack.id, base.data_offset, data).is_none());
        let bases: Vec<_> = unknown.collect();
        let mut decode = |entry| Some(pack.decode_entry(entry, data, inflate, &|_, _| Ok(None), resolved).ok()?.kind);
        bases.into_iter().rev().try_for_each(|base| decode(base).map(drop))?;
        decode(wanted)
    }
}
