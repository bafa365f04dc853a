use std::path::Path;

use serde_json::{Value, json};

use super::{Decoder, Signal};
use crate::{fuzz::fuzz, task::Harness};

/// The streams that were recorded from the real program.
fn recordings(harness: &Harness) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts");
    let mut paths: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.file_prefix().unwrap() == harness.name())
        .collect();
    paths.sort();
    assert!(!paths.is_empty(), "no stream of {harness} is recorded");
    paths
        .iter()
        .map(|path| std::fs::read(path).unwrap())
        .collect()
}

#[test]
fn a_fuzzed_stream_decodes_alike_whole_and_in_pieces() {
    for harness in Harness::agents() {
        fuzz(harness.name(), &recordings(&harness), |stream| {
            let mut decoder = Decoder::new(&harness);
            let in_pieces: Vec<_> = stream
                .chunks(97)
                .flat_map(|piece| decoder.feed(piece))
                .collect();
            assert_eq!(in_pieces, Decoder::new(&harness).feed(stream));
        });
    }
}

/// `git vx log` must go on reading the transcripts that earlier releases left. The snapshot
/// changes only where an earlier decoder was wrong.
#[test]
fn recorded_streams_decode_as_they_did_when_they_were_written() {
    let mut listing = String::new();
    for harness in Harness::agents() {
        for stream in recordings(&harness) {
            listing += &format!("== {harness}\n");
            for signal in Decoder::new(&harness).feed(&stream) {
                listing += &format!("{signal:?}\n");
            }
        }
    }
    insta::assert_snapshot!(listing);
}

/// Gives every object in `value` a field that no harness has.
fn add_unknown_fields(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for field in fields.values_mut() {
                add_unknown_fields(field);
            }
            fields.insert("from_a_later_release".into(), json!([1, {"type": null}]));
        }
        Value::Array(items) => {
            for item in items {
                add_unknown_fields(item);
            }
        }
        _ => {}
    }
}

#[test]
fn unknown_events_and_fields_change_no_signal() {
    let strangers =
        "{\"type\": \"new\"}\n{\"method\": \"new\"}\n{\"type\": 7}\n[]\nnull\nA banner\n";
    for harness in Harness::agents() {
        for stream in recordings(&harness) {
            let mut later = String::new();
            for line in String::from_utf8_lossy(&stream).lines() {
                let mut event = serde_json::from_str(line).unwrap();
                add_unknown_fields(&mut event);
                later += &format!("{strangers}{event}\n");
            }
            assert_eq!(
                Decoder::new(&harness).feed(later.as_bytes()),
                Decoder::new(&harness).feed(&stream)
            );
        }
    }
}

#[test]
fn a_character_that_is_cut_between_two_pieces_of_text_is_kept() {
    let mut decoder = Decoder::new(&Harness::SHELL);
    assert_eq!(decoder.feed(b"caf\xc3"), [Signal::Printed("caf".into())]);
    assert_eq!(decoder.feed(b"\xa9"), [Signal::Printed("é".into())]);
}
