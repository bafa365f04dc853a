//! Shows a check its own tree in the place of the user's checkout. Then no path that leads there,
//! such as that of an editable install, can make it test the wrong code.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::Result;
use gix::bstr::ByteSlice;

use crate::{
    camp::{
        Camp,
        redirect::{Content, is_environment, untracked_content},
    },
    process::{
        self,
        sandbox::{Access, Policy},
    },
};

const MOST_KEPT: usize = 100;

impl Camp {
    pub(super) fn show_in_place_of_checkouts(&self, policy: &mut Policy) -> Result<()> {
        let mut checkouts = BTreeSet::from_iter(&self.repo.primary);
        if !Self::is_camp(&self.repo.here) {
            checkouts.extend(&self.repo.here.path);
        }
        let home = self.repo.environment.home_folder();
        for checkout in checkouts {
            // A checkout that is the home folder holds much more than the project. One that the
            // settings allow or hide stays as they say.
            let holds_home = home.as_ref().is_some_and(|home| home.starts_with(checkout));
            if holds_home || *policy.access(checkout) != Access::Read {
                continue;
            }
            let kept = self.kept_in(checkout)?;
            // A link in the checkout cannot be mounted, but it can be made again.
            let as_link =
                |path: &PathBuf| Some((path.clone(), checkout.join(path).read_link().ok()?));
            let mut links: Vec<_> = kept.iter().filter_map(as_link).collect();
            self.add_links(Path::new(""), &kept, &mut links);
            for path in kept.iter().map(|path| checkout.join(path)) {
                if !path.is_symlink() && *policy.access(&path) == Access::Read {
                    policy.set(path, Access::Read);
                }
            }
            // A rule for a deeper path needs its place, which a link must not take.
            links.retain(|(name, _)| !policy.has_rule_within(&checkout.join(name)));
            policy.set(checkout, Access::Links(links));
        }
        Ok(())
    }

    /// What a check still finds as the checkout has it, from its top.
    fn kept_in(&self, checkout: &Path) -> Result<Vec<PathBuf>> {
        let mut kept = vec![PathBuf::from(".git")];
        let ignored = self
            .repo
            .git_in(checkout, ["ls-files", "-z", "--others", "--directory"])
            .args(["--ignored", "--exclude-standard"]);
        for name in ignored.fields()? {
            let path = name.trim_end_with(|c| c == '/').to_path()?;
            // A virtualenv may ignore itself, and git then lists what is in it.
            let mut above = path.ancestors().filter(|it| !it.as_os_str().is_empty());
            let path = above
                .find(|it| is_environment(&checkout.join(it)))
                .unwrap_or(path);
            let stays = match untracked_content(checkout, path) {
                Content::Installed => true,
                // It may be a key or a database, which only the checkout has.
                Content::Other => {
                    !is_compiled(path) && self.path.join(path).symlink_metadata().is_err()
                }
                Content::Built | Content::Source => false,
            };
            if stays && !kept.iter().any(|other| path.starts_with(other)) {
                kept.push(path.to_owned());
            }
        }
        // Bubblewrap takes only so many rules. The shallowest matter most.
        kept.sort_by_key(|path| path.components().count());
        kept.truncate(MOST_KEPT);
        Ok(kept)
    }

    /// Links each entry of the camp's `folder`. One that holds something kept is entered instead.
    fn add_links(&self, folder: &Path, kept: &[PathBuf], links: &mut Vec<(PathBuf, PathBuf)>) {
        for entry in process::entries(&self.path.join(folder)) {
            let name = folder.join(entry.file_name().unwrap_or_default());
            if !kept.iter().any(|path| path.starts_with(&name)) {
                links.push((name, entry));
            } else if !kept.contains(&name) && !entry.is_symlink() {
                self.add_links(&name, kept, links);
            }
        }
    }
}

/// What a compiler or an interpreter leaves beside the source.
fn is_compiled(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    path.ends_with("__pycache__")
        || ["pyc", "o", "so", "class", "js"]
            .iter()
            .any(|it| extension == *it)
}
