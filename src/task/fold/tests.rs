use proptest::{prelude::*, test_runner::RngSeed};

use crate::task::{
    Status, line,
    story::{fold, line, task as after},
};

#[test]
fn each_story_ends_in_its_state() {
    use Status::*;
    // A word with a quote is another clone's event.
    for (story, status, open) in [
        ("", Pending, true),
        ("queued", Pending, true),
        ("started", Running, true),
        ("started paused", Running, true),
        ("started checking", Running, true),
        ("started blocked", Blocked, true),
        ("started blocked decided started", Running, true),
        ("started done", Done, true),
        ("started failed", Failed, true),
        ("started interrupted", Interrupted, true),
        ("started unconfirmed", Unconfirmed, true),
        ("started unconfirmed done", Done, true),
        ("started done shipped", Shipped, true),
        ("started done shipped started done", Shipped, true),
        ("started done shipped landed struck", Shipped, false),
        ("started done struck", Done, false),
        ("started failed struck", Struck, false),
        ("started failed redispatched", Pending, true),
        // Invalid at their place, so without effect.
        ("done", Pending, true),
        ("started struck", Running, true),
        ("started done interrupted", Done, true),
        ("started failed shipped", Failed, true),
        ("started failed struck started", Struck, false),
        ("started started' done", Done, true),
        ("started claimed' done started", Running, true),
        ("started mystery created", Running, true),
        // A landing always counts.
        ("started failed struck landed", Done, false),
        ("started landed failed", Done, true),
    ] {
        let task = after(story);
        assert_eq!((task.status, task.is_open()), (status, open), "{story}");
    }
}

#[test]
fn a_turn_that_was_cut_short_hears_its_messages_again() {
    assert_eq!(
        after("started done prompted started interrupted").messages_heard,
        0
    );
    assert_eq!(
        after("started done prompted started done").messages_heard,
        1
    );
    assert_eq!(
        after("started failed-anew").0.reason.unwrap().to_string(),
        "a_reason_from_the_future"
    );
}

const WORDS: [&str; 19] = [
    "created",
    "queued",
    "started",
    "started'",
    "claimed'",
    "done",
    "checking",
    "unconfirmed",
    "interrupted",
    "failed",
    "blocked",
    "paused",
    "decided",
    "prompted",
    "redispatched",
    "shipped",
    "landed",
    "struck",
    "mystery",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_split_reordering_and_union_folds_to_the_same_task(
        events in prop::collection::vec((2..12usize, prop::sample::select(&WORDS[..]), 1..8u8, any::<u16>()), 0..24),
    ) {
        let mut lines: Vec<(String, u8, u16)> = vec![(line(1, "first", "created"), 1, 9000), ("not an event\n".into(), 2, 0)];
        lines.extend(events.iter().enumerate().map(|(at, (clock, word, copies, place))| (line(*clock, &format!("e{at}"), word), *copies, *place)));
        let whole: String = lines.iter().map(|(line, ..)| line.as_str()).collect();

        lines.sort_by_key(|(.., place)| *place);
        let [a, b, c] = [1, 2, 4].map(|copy| lines.iter().filter(|(_, copies, _)| copies & copy != 0).map(|(line, ..)| line.as_str()).collect::<String>());
        let one_way = line::union([&line::union([a.as_bytes(), b.as_bytes()])[..], c.as_bytes()]);
        let another = line::union([&line::union([c.as_bytes(), a.as_bytes()])[..], b.as_bytes(), a.as_bytes()]);
        prop_assert_eq!(&one_way, &another);
        prop_assert!(fold(&one_way).is_some());
        prop_assert_eq!(fold(&one_way), fold(whole.as_bytes()));
        prop_assert_eq!(fold([c, b, a].concat().as_bytes()), fold(whole.as_bytes()));
    }
}

#[test]
fn what_only_a_later_release_knows_leaves_a_task_visible_and_read_only() {
    for story in [
        "new-harness:",
        "new-kind:",
        "damaged:",
        "started failed-anew",
        "critical",
    ] {
        let task = after(story);
        assert!(task.read_only && task.is_open(), "{story}");
        assert_eq!(task.order.title, "t", "{story}");
    }
    assert_eq!(after("new-harness:").order.soldier.harness.name(), "later");
    assert_eq!(after("new-kind: started done").order.kind_word(), "race");
    assert_eq!(after("new-kind: started done").status, Status::Done);
    for story in [
        "started failed",
        "started mystery",
        "started failed-anew started",
    ] {
        assert!(!after(story).read_only, "{story}");
    }
}

#[test]
fn a_waiver_goes_with_the_work_that_it_was_given_for() {
    assert_eq!(after("started done waived kept").waivers.len(), 1);
    assert_eq!(after("started done waived redispatched").waivers, []);
}

#[test]
fn a_notice_replaces_the_one_before_of_its_kind() {
    let notices = after("started noticed noticed").0.notices;
    assert_eq!(notices.len(), 1);
    assert_eq!(notices[0].text, "e4");
}
