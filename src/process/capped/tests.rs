use super::*;

const LIMIT: Size = Size::kibibytes(4);

fn place() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("turn.shell");
    (folder, path)
}

/// Lines of eight bytes.
fn numbers(count: usize) -> String {
    (0..count).map(|number| format!("{number:07}\n")).collect()
}

fn on_disk(path: &Path) -> u64 {
    let files = path.parent().unwrap().read_dir().unwrap();
    files.map(|it| it.unwrap().metadata().unwrap().len()).sum()
}

/// Adds what the reader gives to `seen`, with a `?` for each byte that was left out.
fn read_into(reader: &mut Reader, seen: &mut Vec<u8>) {
    let mut sink = |piece: Piece| {
        match piece {
            Piece::Bytes(bytes) => seen.extend_from_slice(bytes),
            Piece::LeftOut(bytes) => seen.extend(vec![b'?'; bytes as usize]),
        }
        Ok(())
    };
    reader.read_on(&mut sink).unwrap();
}

fn read(path: &Path) -> String {
    let mut seen = Vec::new();
    read_into(&mut Reader::new(path), &mut seen);
    String::from_utf8(seen).unwrap()
}

#[track_caller]
fn assert_start_and_end(seen: &str, whole: &str, each: usize) {
    assert_eq!(seen.len(), whole.len());
    assert!(
        seen.bytes()
            .zip(whole.bytes())
            .all(|(seen, whole)| seen == whole || seen == b'?')
    );
    assert_eq!(seen[..each], whole[..each]);
    assert_eq!(seen[seen.len() - each..], whole[whole.len() - each..]);
    assert!(seen.contains('?'));
}

#[test]
fn an_output_that_just_reaches_the_limit_is_whole() {
    let (_folder, path) = place();
    let whole = numbers(512);
    let mut writer = Writer::create(&path, LIMIT).unwrap();
    writer.write(whole.as_bytes());
    assert_eq!(read(&path), whole);
    writer.join();
    assert_eq!(files_of(&path), [path.as_path()]);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), whole);
}

#[test]
fn the_limit_is_never_passed_and_the_start_and_the_end_stay_however_the_output_arrives() {
    let mut random = fastrand::Rng::with_seed(1);
    for whole in [numbers(5000), "x".repeat(40_000)] {
        for longest_write in [7, 900, 70_000] {
            let (_folder, path) = place();
            let mut writer = Writer::create(&path, LIMIT).unwrap();
            let mut rest = whole.as_bytes();
            while !rest.is_empty() {
                let piece;
                (piece, rest) = rest.split_at(random.usize(1..=longest_write).min(rest.len()));
                writer.write(piece);
                assert!(on_disk(&path) <= LIMIT.0);
            }
            assert_start_and_end(&read(&path), &whole, 1000);
        }
    }
}

#[test]
fn a_reader_that_keeps_up_misses_nothing() {
    let (_folder, path) = place();
    let whole = numbers(5000);
    let mut writer = Writer::create(&path, LIMIT).unwrap();
    let mut reader = Reader::new(&path);
    let mut seen = Vec::new();
    for piece in whole.as_bytes().chunks(333) {
        writer.write(piece);
        read_into(&mut reader, &mut seen);
    }
    assert_eq!(seen, whole.as_bytes());
}

#[test]
fn a_joined_log_has_whole_lines_around_one_that_counts_what_is_missing() {
    let (_folder, path) = place();
    let mut writer = Writer::create(&path, LIMIT).unwrap();
    writer.write(numbers(5000).as_bytes());
    writer.join();
    let text = std::fs::read_to_string(&path).unwrap();
    let kept = text.lines().filter(|line| line.len() == 7).count();
    let others: Vec<&str> = text.lines().filter(|line| line.len() != 7).collect();
    let notice = format!("[{}]", gap_notice((5000 - kept as u64) * 8));
    assert_eq!(others, ["", &notice]);
    assert!(text.starts_with("0000000\n") && text.ends_with("0004999\n"));
}

#[test]
fn a_new_output_has_nothing_of_the_one_that_it_replaces() {
    let (_folder, path) = place();
    for text in [numbers(5000), numbers(2)] {
        Writer::create(&path, LIMIT).unwrap().write(text.as_bytes());
    }
    assert_eq!(read(&path), numbers(2));
}

#[test]
fn shortening_keeps_the_start_and_the_end_and_leaves_a_short_log_alone() {
    let (_folder, path) = place();
    let whole = numbers(100_000);
    std::fs::write(&path, &whole).unwrap();
    let kept = KEPT_BY_SHORTENING.0 as usize;
    let (start, end) = (&whole[..kept], &whole[whole.len() - kept..]);
    let notice = gap_notice((whole.len() - 2 * kept) as u64);
    for _ in 0..2 {
        shorten(&path).unwrap();
        let left = std::fs::read_to_string(&path).unwrap();
        assert_eq!(left, format!("{start}\n[{notice}]\n{end}"));
    }
}
