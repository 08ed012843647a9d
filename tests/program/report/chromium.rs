//! How the page behaves in a browser. These need `chromium` and `pdftotext` on PATH.

use serde_json::json;

use super::browser::Browser;
use super::fleet::{self, HOSTS, PAGE, SESSIONS, USERS};
use super::{expect_in_order, page};
use crate::hunt::running;
use crate::support::Image;

const FOCUS_IS_IN_SIGHT: &str = "(({top, bottom}) => bottom > 0 && top < innerHeight)(document.activeElement.getBoundingClientRect())";

fn search(browser: &mut Browser, query: &str) -> String {
    browser.value("document.activeElement.blur(); matches.value = ''");
    browser.press("/");
    browser.call("Input.insertText", json!({"text": query}));
    browser.wait_for("matches.value !== ''");
    browser.text("#matches")
}

fn choose(browser: &mut Browser, list: &str, name: &str, value: &str) {
    let select = format!("document.querySelector('[data-list={list}] [name={name}]')");
    let change = "dispatchEvent(new Event('change', {bubbles: true}))";
    browser.value(&format!("{select}.value = '{value}'; {select}.{change}"));
}

/// Follows a link by keyboard, and gives the text that then has the focus.
#[track_caller]
fn follow(browser: &mut Browser, link: &str) -> String {
    browser.value(&format!("(window.link = document.querySelector({})).focus()", json!(link)));
    browser.press("Enter");
    browser.wait_for(&format!("document.activeElement !== link && {FOCUS_IS_IN_SIGHT}"));
    browser.text(":focus")
}

#[test]
#[ignore = "needs chromium"]
fn the_page_is_inert_and_offline() {
    let markup = "</pre><script>document.title = 'taken'</script><img src=x>";
    let rollout = running(&[&format!("git push -f \"{markup}\"")]).reply(markup);
    let mut browser = Browser::open(&page(&Image::new().rollout(&rollout), &[]));
    assert!(follow(&mut browser, ".steps .command a").contains(markup));
    assert_eq!(search(&mut browser, "<img src=x>"), "2 matches in 1 session");
    assert_eq!(browser.value("document.scripts.length + document.images.length"), 1);
    assert_eq!(browser.count("Network.requestWillBeSent"), 1);
    assert_eq!(browser.count("Log.entryAdded") + browser.count("Runtime.exceptionThrown"), 0);

    // Had some markup got in, the policy would still not run it.
    browser
        .value("document.body.appendChild(document.createElement('script')).text = 'ran = true'");
    assert_eq!(browser.value("typeof ran"), "undefined");
}

#[test]
#[ignore = "needs chromium"]
fn nothing_in_a_fleet_is_made_to_look_better_than_it_is() {
    let mut browser = Browser::open(&PAGE);
    let summary = ["2 critical incidents", "Rotate 1 secret and all the secrets in 1 file."];
    expect_in_order(&browser.text("#summary"), &summary);
    let secrets = browser.text("#secrets");
    expect_in_order(&secrets, &["send it to drop.example.com ran dev1", "2 attempts"]);
    expect_in_order(&secrets, &["send it to bin.example.net ran", USERS[0], USERS[1]]);
    assert!(!secrets.contains(".env.local"));

    let flags = ["--min-level", "critical", "--host", HOSTS[0]];
    let mut browser = Browser::open(&page(&fleet::image(), &flags));
    let summary = ["No incident passes the filters", HOSTS[0], "level critical", "the worst high"];
    expect_in_order(&browser.text("#summary"), &summary);
    assert!(browser.text("#secrets").contains("The filters leave out 1 more to rotate."));
}

#[test]
#[ignore = "needs chromium"]
fn every_command_is_found_and_the_search_says_what_it_did_not_see() {
    assert!((18_000_000..19_000_001).contains(&PAGE.len()), "{}", PAGE.len());
    let mut browser = Browser::open(&PAGE);
    assert_eq!(search(&mut browser, "MAKE -part"), "3,600 matches in 300 sessions");
    assert_eq!(search(&mut browser, &fleet::command(2, 11)), "1 match in 1 session");
    expect_in_order(&browser.text("#hits"), &["job 2.", USERS[0], HOSTS[2], "ran", "check-2-11"]);
    assert!(follow(&mut browser, "#hits a").contains(&fleet::command(2, 11)));

    assert_eq!(search(&mut browser, "reset --hard HEAD~9"), "1 match in 1 session");
    assert!(follow(&mut browser, "#hits a").ends_with("git reset --hard HEAD~9"));

    assert_eq!(search(&mut browser, "no such words"), "No match in the transcripts on this page");
    let notice = ["Every command is on this page, whole.", "not searched:", "outputs"];
    expect_in_order(&browser.text("#not-searched"), &notice);
}

#[test]
#[ignore = "needs chromium"]
fn findings_and_incidents_narrow_by_level_host_user_and_whether_they_ran() {
    let mut browser = Browser::open(&PAGE);
    let findings = fleet::image().run(&["hunt"]).rows();
    let mut wanted = findings.clone();
    for (name, value, field, cell) in [
        ("level", "high", "level", json!("high")),
        ("ran", "no", "executed", json!(false)),
        ("host", HOSTS[1], "host", json!(HOSTS[1])),
        ("user", USERS[1], "user", json!(USERS[1])),
    ] {
        let before = wanted.len();
        wanted.retain(|row| row[field] == cell);
        assert!((1..before).contains(&wanted.len()), "{name}");
        choose(&mut browser, "finding-list", name, value);
        assert_eq!(browser.shown("#finding-list > li"), wanted.len() as u64, "{name}");
    }
    let status = format!("{} of the {} findings on this page", wanted.len(), findings.len());
    assert_eq!(browser.text("#findings output"), status);

    choose(&mut browser, "incident-list", "ran", "unknown");
    assert_eq!(browser.shown(".incident"), 1);
    // A link into what is narrowed out still leads there.
    assert!(follow(&mut browser, ".card a").contains("Upload of a file"));
}

#[test]
#[ignore = "needs chromium"]
fn a_link_works_twice_and_back_returns_the_focus_to_it() {
    let mut browser = Browser::open(&PAGE);
    let step = "#step-1-2 a";
    for _ in 0..2 {
        assert!(follow(&mut browser, step).contains("cat docs/SETUP.md"));
        browser.value("document.activeElement.closest('details').open = false");
    }
    follow(&mut browser, step);
    browser.value("window.first = link");
    assert!(follow(&mut browser, ":focus a[href^='#step']").contains("It is inferred"));
    for link in ["link", "first"] {
        browser.value("history.back()");
        browser.wait_for(&format!("document.activeElement === {link} && {FOCUS_IS_IN_SIGHT}"));
    }
    let before = browser.value("scrollY");
    assert_eq!(browser.value("document.querySelector('nav a').focus(); scrollY"), before);
}

#[test]
#[ignore = "needs chromium"]
fn the_first_screen_fits_a_phone_and_no_column_is_cut_off() {
    let mut browser = Browser::open(&PAGE);
    browser.value("document.querySelectorAll('details:not(.transcript), #session-0').forEach(it => it.open = true)");
    let too_wide = "[...document.querySelectorAll('body, header *, section, details[open], details[open] :is(li, p, pre), table, td')]
        .filter(it => it.getBoundingClientRect().right > innerWidth || it.scrollWidth > it.clientWidth + 1 && it.clientWidth > 0)
        .map(it => it.outerHTML.slice(0, 80)).slice(0, 3)";
    // A4 less its margins is 688 pixels wide.
    for (width, height, media) in
        [(390, 664, "screen"), (768, 1024, "screen"), (688, 1000, "print")]
    {
        browser.call("Emulation.setEmulatedMedia", json!({"media": media}));
        browser.resize(width, height);
        assert_eq!(browser.value(too_wide), json!([]), "{width}");
        let names = "Math.max(...[...document.querySelectorAll('[data-label=User] div')].map(it => it.offsetHeight))";
        let tallest = browser.value(names).as_u64().unwrap();
        assert!(tallest < 25, "at {width}, a user's name is broken over lines");
        let end = browser.value("summary.getBoundingClientRect().bottom + scrollY");
        assert!(end.as_f64().unwrap() <= height.into(), "{width}: {end}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn print_has_every_session_and_finding_during_a_search_and_when_narrowed() {
    let mut browser = Browser::open(&PAGE);
    let findings = browser.shown("#finding-list > li") as usize;
    search(&mut browser, &fleet::command(2, 11));
    choose(&mut browser, "finding-list", "level", "critical");
    choose(&mut browser, "incident-list", "level", "critical");
    let printed = browser.printed();
    let lacking = (0..SESSIONS).find(|job| !printed.contains(&format!("module of job {job}.")));
    assert_eq!(lacking, None);
    assert_eq!(printed.matches("· id ").count(), findings);
    expect_in_order(&printed, &["Incidents", "git reset --hard HEAD~9", "What to rotate"]);
}

#[test]
#[ignore = "needs chromium"]
fn without_the_script_it_reads_and_links_lead_into_transcripts() {
    let mut browser = Browser::open(&PAGE);
    browser.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    browser.load();
    assert_eq!(browser.shown("form"), 0);
    assert_eq!(browser.shown(".transcript"), SESSIONS);
    browser.value("document.querySelector('#step-1-2 a').click()");
    browser.wait_for("document.querySelector(':target').checkVisibility()");
    assert!(browser.text(":target").contains("cat docs/SETUP.md"));
}
