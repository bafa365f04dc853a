//! For reading a whole ledger. Its notes are deltas of one another, and without this each costs its whole chain.

use std::collections::HashMap;

use gix::{objs::Kind, odb::pack::cache::DecodeEntry};

use super::Repo;

type PackAndOffset = (u32, u64);

const MOST_BYTES: usize = 256 << 20;

#[derive(Default)]
struct Resolved {
    objects: HashMap<PackAndOffset, (Kind, usize, Box<[u8]>)>,
    bytes: usize,
}

impl DecodeEntry for Resolved {
    fn put(&mut self, pack: u32, offset: u64, data: &[u8], kind: Kind, compressed: usize) {
        if self.bytes > MOST_BYTES {
            *self = Self::default();
        }
        self.bytes += data.len();
        self.objects.insert((pack, offset), (kind, compressed, data.into()));
    }

    fn get(&mut self, pack: u32, offset: u64, out: &mut Vec<u8>) -> Option<(Kind, usize)> {
        let (kind, compressed, data) = self.objects.get(&(pack, offset))?;
        out.clear();
        out.extend_from_slice(data);
        Some((*kind, *compressed))
    }
}

impl Repo {
    /// A handle for another thread, which is to read very many objects.
    pub fn fork(&self) -> Self {
        let (mut gix, common, primary, here) =
            (self.gix.clone(), self.common.clone(), self.primary.clone(), self.here.clone());
        gix.objects.set_pack_cache(|| Box::<Resolved>::default());
        Self { gix, staged: self.staged.clone(), reftable: self.reftable, common, primary, here }
    }
}
