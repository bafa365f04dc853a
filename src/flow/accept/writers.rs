//! Whose words on a pull request count: only those of people who may write to the repository.
//! Anyone can comment on a public one, and a soldier has a shell.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use anyhow::Result;

use crate::{
    flow::progress::Progress,
    forge::{Author, Forge, RateLimited},
    text::headline,
};

pub struct Writers {
    progress: Rc<dyn Progress>,
    /// Whether each may write. A failure to find out is not kept, since it may pass.
    known: RefCell<BTreeMap<Author, bool>>,
    warned_of: RefCell<BTreeSet<Author>>,
}

impl Writers {
    pub fn new(progress: Rc<dyn Progress>) -> Self {
        Self {
            progress,
            known: RefCell::default(),
            warned_of: RefCell::default(),
        }
    }

    /// Drops the items of everyone else.
    pub fn keep_theirs<T>(
        &self,
        forge: &dyn Forge,
        items: &mut Vec<T>,
        author_of: fn(&T) -> &Author,
    ) -> Result<()> {
        let authors: BTreeSet<Author> = items.iter().map(author_of).cloned().collect();
        for author in authors {
            if self.includes(forge, &author)? != Some(true) {
                items.retain(|item| *author_of(item) != author);
            }
        }
        Ok(())
    }

    /// None where the forge does not say.
    pub fn includes(&self, forge: &dyn Forge, author: &Author) -> Result<Option<bool>> {
        if let Some(may_write) = self.known.borrow().get(author) {
            return Ok(Some(*may_write));
        }
        match forge.may_write(author) {
            Ok(may_write) => {
                self.known.borrow_mut().insert(author.clone(), may_write);
                Ok(Some(may_write))
            }
            Err(error) if error.is::<RateLimited>() => Err(error),
            Err(error) => {
                if self.warned_of.borrow_mut().insert(author.clone()) {
                    let name = headline(&author.name, 100);
                    self.progress.warn(&format!(
                        "cannot tell whether {name} has write access, so their comments and approvals do not count: {error:#}"
                    ));
                }
                Ok(None)
            }
        }
    }
}
