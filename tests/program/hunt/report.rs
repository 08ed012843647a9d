//! What the page holds. `browser.rs` tries how it behaves.

use std::fs;

use regex::Regex;

use super::{running, three_levels};
use crate::support::rollout::Rollout;
use crate::support::{HOME, Image};

fn page_and_exit(image: &Image, flags: &[&str], exit: i32) -> String {
    let out = Image::new();
    let path = out.path("report.html");
    image.run(&[&["report", "-o", path.to_str().unwrap()], flags].concat()).expect_exit(exit);
    fs::read_to_string(path).unwrap()
}

pub fn page(image: &Image, flags: &[&str]) -> String {
    page_and_exit(image, flags, 0)
}

/// Checks that every link stays on the page and leads somewhere, and counts those to a finding's place.
fn links_to_places(page: &str) -> usize {
    let values = |attribute: &str| {
        let pattern = Regex::new(&format!(r#" {attribute}="([^"]*)""#)).unwrap();
        pattern.captures_iter(page).map(|found| found[1].to_owned()).collect::<Vec<_>>()
    };
    let (ids, links) = (values("id"), values("href"));
    for link in &links {
        assert!(ids.iter().any(|id| Some(&**id) == link.strip_prefix('#')), "{link}");
    }
    links.iter().filter(|link| link.starts_with("#place-")).count()
}

#[test]
fn each_finding_leads_to_its_place_and_flags_apply_as_in_hunt() {
    let image = three_levels();
    assert_eq!(links_to_places(&page(&image, &[])), 3);
    let page = page_and_exit(&image, &["--min-level", "high", "--fail-on", "high"], 4);
    assert_eq!(links_to_places(&page), 1);
    assert!(page.contains("--min-level high") && page.contains(">declined</span>"));
}

#[test]
fn evidence_stays_text() {
    let markup = "</pre></script><img src=x>{{ view }}\u{202e}\u{1b}[2J";
    let rollout = running(&[&format!("git push -f '{markup}'")]).turn(markup).reply(markup);
    let page = page(&Image::new().rollout(&rollout), &[]);
    assert!(!page.contains("<img") && !page.contains(['\u{202e}', '\u{1b}']));
    assert!(page.contains(r"&lt;img src=x&gt;{{ view }}\u202e\u001b[2J"));
}

#[test]
fn finding_nothing_and_not_being_able_to_look_read_differently() {
    let clean = page(&Image::new(), &[]);
    assert!(clean.contains("No evidence was found") && !clean.contains("incomplete"));
    let image =
        three_levels().home_file("state_5.sqlite", "not a database, though long enough for one");
    let page = page_and_exit(&image, &[], 3);
    assert!(page.contains("This report is incomplete") && page.contains("state_5.sqlite"));
}

#[test]
fn a_session_too_large_for_the_page_keeps_the_places_of_its_findings() {
    let talk = "word ".repeat(300);
    let chatter = |rollout: Rollout| {
        (0..2200).fold(rollout, |rollout, _| {
            rollout.item(crate::support::rollout::message("assistant", &talk))
        })
    };
    let rollout = chatter(chatter(running(&[])).turn("Ship it.").reply("Yes.").command(
        "a",
        "git push -f",
        "sent",
        0,
    ));
    let page = page(&Image::new().rollout(&rollout), &[]);
    assert!(page.len() < 100_000 && page.contains("0 of 1 session"));
    assert_eq!(links_to_places(&page), 1);
    let parts = [
        ">2,202 events left",
        ">Ship it.<",
        ">1 event left",
        ">git push -f<",
        "sent<",
        ">2,200 events left",
    ];
    let transcript = page.split_once(r#"id="transcripts""#).unwrap().1;
    let places = parts
        .map(|part| transcript.find(part).unwrap_or_else(|| panic!("no {part} in {transcript}")));
    assert!(places.is_sorted(), "{places:?}");
}

#[test]
fn it_is_never_written_among_the_evidence_or_over_a_file() {
    let (image, out) = (three_levels(), Image::new().file("old.html", "kept"));
    for path in [image.path(&format!("{HOME}/report.html")), out.path("old.html")] {
        image.run(&["report", "-o", path.to_str().unwrap()]).expect_exit(2);
        assert!(fs::read_to_string(path).ok().is_none_or(|text| text == "kept"));
    }
}
