//! Reading and replacing files, with the path in every error.

use std::{
    fs::{File, Metadata, Permissions},
    io::{self, Read, Write},
    os::unix::fs::{FileTypeExt, OpenOptionsExt, PermissionsExt},
    path::Path,
};

use anyhow::{Context, Result, bail};

use crate::{
    refusal::{Code, Refusal},
    text,
};

/// Replaces a file in one step, so that no reader and no crash sees half of it. Missing folders are
/// made, and the umask applies to `mode`.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    write_and_rename(path, content.as_ref(), mode)
        .with_context(|| format!("cannot write {}", path.display()))
}

fn write_and_rename(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    // A rename works only within one file system, so the new file is written beside the old.
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = temporary_file(folder, mode)?;
    file.write_all(content)?;
    // It is closed before it gets its name, since a script that is open for writing cannot be run.
    file.into_temp_path().persist(path)?;
    Ok(())
}

/// A file that is to be renamed into place. The umask applies to `mode`.
pub fn temporary_file(folder: &Path, mode: u32) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new()
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder)
}

/// Empty if there is no such file.
pub fn text_if_present(path: &Path) -> Result<String> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Adds to the end of a file. A missing file and missing folders are made.
pub fn append(path: &Path, text: &str) -> Result<()> {
    let open = || {
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(path)
    };
    let opened = open().or_else(|_| {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        open()
    });
    opened
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Like `write_atomically`, but reads first, since replacing a file costs many times more.
pub fn write_if_changed(path: &Path, content: &str, mode: u32) -> Result<()> {
    if std::fs::read(path).is_ok_and(|found| found == content.as_bytes()) {
        return Ok(());
    }
    write_atomically(path, content, mode)
}

/// Removes a file or a whole folder, if it is there. A link is removed, not followed. Read-only
/// folders go too, such as those of Go's module cache.
pub fn remove(path: &Path) -> Result<()> {
    let Ok(found) = path.symlink_metadata() else {
        return Ok(());
    };
    let removed = if found.is_dir() {
        remove_folder(path)
    } else {
        std::fs::remove_file(path)
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

fn remove_folder(folder: &Path) -> io::Result<()> {
    match std::fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            open_all_to_owner(folder);
            std::fs::remove_dir_all(folder)
        }
        removed => removed,
    }
}

/// `open_to_owner` for a folder and all that are in it, as far as they are this user's. It follows
/// no link. Returns whether it changed any.
pub fn open_all_to_owner(top: &Path) -> bool {
    let mut has_changed = false;
    let mut pending = vec![top.to_owned()];
    while let Some(folder) = pending.pop() {
        match folder.symlink_metadata() {
            Ok(found) if found.is_dir() && is_open_to_owner(&found) => {}
            Ok(found) if found.is_dir() => has_changed |= open_to_owner(&folder).is_ok(),
            _ => continue,
        }
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(entry.path());
            }
        }
    }
    has_changed
}

fn is_open_to_owner(folder: &Metadata) -> bool {
    folder.permissions().mode() & 0o700 == 0o700
}

/// Lets a folder's owner list it, enter it and change it.
pub fn open_to_owner(folder: &Path) -> io::Result<()> {
    let found = folder.symlink_metadata()?;
    // A change of mode would go through a link.
    if !found.is_dir() || is_open_to_owner(&found) {
        return Ok(());
    }
    let mode = found.permissions().mode();
    std::fs::set_permissions(folder, Permissions::from_mode(mode | 0o700))
}

/// For a path that a soldier could have made anything of. None for a link, which could lead out of
/// its sandbox, and for a named pipe, which could hang.
pub fn open_plain_file(path: &Path) -> Option<File> {
    let mut options = File::options();
    options
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let file = options.open(path).ok()?;
    file.metadata().ok()?.is_file().then_some(file)
}

/// The text of a file that a person wrote, refused past `limit` bytes.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    as_text(&read_bytes(path, limit)?, &path.display().to_string())
}

/// Refused past `limit` bytes. A named pipe is refused too, since nobody may ever write to it.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let name = path.display().to_string();
    if path
        .metadata()
        .is_ok_and(|found| found.file_type().is_fifo())
    {
        bail!(Code::Refused.because(format!("{name} is a named pipe, not a file")));
    }
    read_within(open(path)?, &name, limit)
}

/// Like `read_text`, for a file that is named on the command line. That may be a pipe, as `<(cmd)`
/// is, and `-` is stdin.
pub fn read_argument(path: &Path, limit: u64) -> Result<String> {
    if path == Path::new("-") {
        return as_text(&read_within(io::stdin(), "stdin", limit)?, "stdin");
    }
    let name = path.display().to_string();
    as_text(&read_within(open(path)?, &name, limit)?, &name)
}

fn open(path: &Path) -> Result<File> {
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}

fn read_within(source: impl Read, name: &str, limit: u64) -> Result<Vec<u8>> {
    // One byte past the limit shows that there is too much, however much more would follow.
    let mut bytes = Vec::new();
    source
        .take(limit + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {name}"))?;
    if bytes.len() as u64 > limit {
        return Err(Refusal::too_large(name, limit).into());
    }
    Ok(bytes)
}

fn as_text(bytes: &[u8], name: &str) -> Result<String> {
    text::decode(bytes).ok_or_else(|| Refusal::not_text(name).into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{MetadataExt, symlink};

    use super::*;

    fn read(path: &Path) -> String {
        std::fs::read_to_string(path).unwrap()
    }

    #[test]
    fn a_reader_keeps_the_whole_of_a_file_that_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("made/too/file");
        write_atomically(&path, "old", 0o666).unwrap();
        let reader = File::open(&path).unwrap();

        write_atomically(&path, "new", 0o700).unwrap();

        assert_eq!(io::read_to_string(reader).unwrap(), "old");
        assert_eq!(read(&path), "new");
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o700);
    }

    #[test]
    fn a_write_that_fails_names_its_file_and_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("taken");
        std::fs::create_dir(&path).unwrap();

        let error = write_atomically(&path, "text", 0o666).unwrap_err();

        assert_eq!(
            error.to_string(),
            format!("cannot write {}", path.display())
        );
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_file_is_replaced_only_if_its_content_differs() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let inode = || path.metadata().unwrap().ino();
        write_if_changed(&path, "same", 0o666).unwrap();
        let first = inode();

        write_if_changed(&path, "same", 0o666).unwrap();
        assert_eq!(inode(), first);
        write_if_changed(&path, "other", 0o666).unwrap();
        assert_eq!(read(&path), "other");
    }

    #[test]
    fn removing_a_link_spares_what_it_points_to() {
        let folder = tempfile::tempdir().unwrap();
        let kept = folder.path().join("kept");
        let link = folder.path().join("link");
        write_atomically(&kept.join("file"), "precious", 0o666).unwrap();
        symlink(&kept, &link).unwrap();

        remove(&link).unwrap();
        assert!(!link.is_symlink());
        assert_eq!(read(&kept.join("file")), "precious");

        remove(&kept).unwrap();
        assert!(!kept.exists());
        remove(&kept).expect("what is not there needs no removing");
    }

    #[test]
    fn text_is_read_without_its_byte_order_mark_and_carriage_returns() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("prompt");
        std::fs::write(&path, "\u{feff}one\r\ntwo\r\n").unwrap();
        assert_eq!(read_text(&path, 100).unwrap(), "one\ntwo\n");
    }

    #[test]
    fn text_may_reach_its_limit_and_an_endless_source_is_refused() {
        assert_eq!(read_within(&b"four"[..], "it", 4).unwrap(), b"four");
        let too_large = Refusal::too_large("it", 4).to_string();
        let error = read_within(io::repeat(b'a'), "it", 4).unwrap_err();
        assert_eq!(error.to_string(), too_large);
    }

    #[test]
    fn what_is_not_text_or_not_there_is_refused_by_name() {
        for bytes in [&b"caf\xe9"[..], b"a\0b"] {
            let error = as_text(bytes, "it").unwrap_err();
            assert_eq!(error.to_string(), Refusal::not_text("it").to_string());
        }
        let error = read_text(Path::new("/no/such/file"), 100).unwrap_err();
        assert_eq!(error.to_string(), "cannot read /no/such/file");
    }
}
