//! The layout of a notes tree. A note is named by its object's hash, which may be cut into folders
//! of two digits at any depth: `abcd…`, `ab/cd…` or `ab/cd/…`. Git calls that the fan-out.

use anyhow::Result;
use gix::{
    bstr::{BStr, BString, ByteSlice},
    objs::Kind,
};

use super::tree::{Folder, Node};
use crate::{
    git::Repo,
    refusal::Code,
    task::{Sha, event::Event, line},
    text::REPORT_LIMIT,
};

const FORMAT: u32 = 1;
pub const FORMAT_FILE: &str = "FORMAT";
const TEXTS_FOLDER: &str = "texts";
/// Masking can make a report a little longer than it was.
pub const TEXT_LIMIT: u64 = REPORT_LIMIT * 2;
/// Of a larger note from outside, only the lines that are events are taken in.
const TAKEN_WHOLE: u64 = 16 << 20;
/// No copies of git vx together write a note of this size. It is left in the ledger's history.
const TAKEN_AT_ALL: u64 = 64 << 20;
/// How many entries a folder holds before its notes move into subfolders. Every write stores the
/// top folder again, so that one is kept smaller.
const ROOM_AT_TOP: usize = 64;
const ROOM_BELOW: usize = 512;

pub struct Note {
    /// What it is a note on. For a task, that is its anchor.
    pub object: Sha,
    /// Normally one. A tree from outside can hold a note at several depths.
    pub blobs: Vec<Sha>,
}

/// The tree of a commit of a notes ref, marked with our format. A newer format is refused here,
/// before anything can be written.
pub fn root(repo: &Repo, tip: Option<Sha>) -> Result<Folder> {
    let mut root = match tip {
        Some(tip) => Folder::read(repo, repo.tree_of(tip)?)?,
        None => Folder::default(),
    };
    let ours = format_line();
    let format_file = root.entries.get(BStr::new(FORMAT_FILE));
    if let Some(stated) = format_file.and_then(Node::blob) {
        if stated == repo.blob_id(ours.as_bytes())? {
            return Ok(root);
        }
        refuse_newer_format(repo, stated)?;
    }
    root.insert_file(FORMAT_FILE, repo.stage_blob(ours.as_bytes())?);
    Ok(root)
}

/// What `FORMAT_FILE` holds.
pub fn format_line() -> String {
    format!("{FORMAT}\n")
}

/// A file that holds no number is damage, and is not refused.
pub fn refuse_newer_format(repo: &Repo, file: Sha) -> Result<()> {
    let text = repo.blob_within(file, 64)?.unwrap_or_default();
    if let Ok(stated) = text.to_str_lossy().trim().parse::<u32>()
        && stated > FORMAT
    {
        let message =
            format!("the ledger is in format {stated}, and this git vx knows only format {FORMAT}");
        let refusal = Code::NewerFormat.because(message);
        return Err(refusal.hint("upgrade git vx").into());
    }
    Ok(())
}

fn is_hex(name: &[u8]) -> bool {
    name.iter()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// The object that a note at `path` is on. None if git would not take the path for a note.
pub fn object_at(repo: &Repo, path: &BStr) -> Option<Sha> {
    let mut folders = path.rsplit_str("/").skip(1);
    if folders.any(|folder| folder.len() != 2) {
        return None;
    }
    let hex = path.replace("/", "");
    if !is_hex(&hex) || hex.len() != repo.hash_kind().len_in_hex() {
        return None;
    }
    hex.to_str().ok()?.parse().ok()
}

/// The notes on objects whose hash starts with `prefix`, in the order of those hashes.
pub fn matching(repo: &Repo, root: &mut Folder, prefix: &str) -> Result<Vec<Note>> {
    let mut found = Vec::new();
    collect_matching(repo, root, "", prefix, &mut found)?;
    // They are in order already, unless they lie at several depths.
    found.sort_by_key(|note| note.object);
    let mut notes: Vec<Note> = Vec::with_capacity(found.len());
    for note in found {
        match notes.last_mut() {
            Some(last) if last.object == note.object => last.blobs.extend(note.blobs),
            _ => notes.push(note),
        }
    }
    Ok(notes)
}

/// `above` is the digits of the folders that lead here, and `prefix` is what is left to match.
fn collect_matching(
    repo: &Repo,
    folder: &mut Folder,
    above: &str,
    prefix: &str,
    found: &mut Vec<Note>,
) -> Result<()> {
    let digits_left = repo.hash_kind().len_in_hex() - above.len();
    // Both a note and a subfolder that can match begin with the next two digits.
    let (next, rest) = prefix.split_at(prefix.len().min(2));
    for (name, node) in folder.entries.range_mut(BString::from(next)..) {
        if !name.starts_with_str(next) {
            break;
        }
        if !is_hex(name) {
            continue;
        }
        if let Some(blob) = node.blob() {
            if name.len() == digits_left && name.starts_with_str(prefix) {
                let object = [above, name.to_str()?].concat().parse()?;
                found.push(Note {
                    object,
                    blobs: vec![blob],
                });
            }
        } else if name.len() == 2
            && digits_left > 2
            && let Some(below) = node.folder(repo)?
        {
            collect_matching(repo, below, &format!("{above}{name}"), rest, found)?;
        }
    }
    Ok(())
}

/// The blobs of the note on `object`. Empty if it has none.
pub fn blobs(repo: &Repo, root: &mut Folder, object: Sha) -> Result<Vec<Sha>> {
    let note = matching(repo, root, &object.to_string())?.pop();
    Ok(note.map(|note| note.blobs).unwrap_or_default())
}

/// Every line of the given blobs, once and in order.
pub fn content(repo: &Repo, blobs: &[Sha]) -> Result<Vec<u8>> {
    let mut note = Vec::new();
    for blob in blobs {
        note = line::union([note.as_slice(), &repo.read(*blob, Kind::Blob)?]);
    }
    Ok(note)
}

/// What is taken in of a note that git vx on this clone did not write.
pub fn content_from_outside(repo: &Repo, blob: Sha) -> Result<Vec<u8>> {
    let note = repo.blob_within(blob, TAKEN_AT_ALL)?.unwrap_or_default();
    if note.len() as u64 <= TAKEN_WHOLE {
        return Ok(note);
    }
    let events = note.lines().filter(|line| Event::parse(line).is_some());
    Ok(line::union(events))
}

/// Makes `blob` the one note on `object`, or removes the note. It follows the existing fan-out.
pub fn set(repo: &Repo, root: &mut Folder, object: Sha, blob: Option<Sha>) -> Result<()> {
    set_in(repo, root, &object.to_string(), blob, ROOM_AT_TOP)
}

/// `name` is the digits of the hash that the folders above have not used.
fn set_in(
    repo: &Repo,
    folder: &mut Folder,
    name: &str,
    blob: Option<Sha>,
    room: usize,
) -> Result<()> {
    // Removed at every depth on the way down, so that the note never has two entries.
    folder.entries.remove(BStr::new(name));
    let (first, rest) = name.split_at(2);
    let can_go_deeper = !rest.is_empty();
    if can_go_deeper && let Some(below) = folder.find(repo, first)? {
        return set_in(repo, below, rest, blob, ROOM_BELOW);
    }
    if let Some(blob) = blob {
        folder.insert_file(name, blob);
    }
    if can_go_deeper && folder.entries.len() > room {
        fan_out(repo, folder, name.len())?;
    }
    Ok(())
}

/// Moves each note of `folder` into the subfolder named by its first two digits.
fn fan_out(repo: &Repo, folder: &mut Folder, digits: usize) -> Result<()> {
    let is_note = |name: &BString, node: &mut Node| {
        name.len() == digits && is_hex(name) && node.blob().is_some()
    };
    let notes: Vec<_> = folder.entries.extract_if(.., is_note).collect();
    for (name, node) in notes {
        let (first, rest) = name.split_at(2);
        let below = folder.enter(repo, &first.to_str_lossy())?;
        below.entries.insert(rest.into(), node);
    }
    Ok(())
}

/// Keeps a long text reachable from the ledger, so that it is fetched with it and never pruned.
pub fn keep_text(repo: &Repo, root: &mut Folder, blob: Sha) -> Result<()> {
    let hex = blob.to_string();
    let (first, rest) = hex.split_at(2);
    let folder = root.enter(repo, TEXTS_FOLDER)?.enter(repo, first)?;
    folder.insert_file(rest, blob);
    Ok(())
}

pub fn keeps_text(repo: &Repo, root: &mut Folder, blob: Sha) -> Result<bool> {
    let hex = blob.to_string();
    let (first, rest) = hex.split_at(2);
    let folder = root.enter(repo, TEXTS_FOLDER)?.enter(repo, first)?;
    Ok(folder.entries.contains_key(BStr::new(rest)))
}

pub fn is_text_path(path: &BStr) -> bool {
    path.strip_prefix(TEXTS_FOLDER.as_bytes())
        .is_some_and(|rest| rest.starts_with(b"/"))
}
