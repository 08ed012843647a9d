//! `report`. Every command here is only text in a transcript.

#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod chromium;
#[cfg(unix)]
mod fleet;
mod page;

use std::fs;

use regex::Regex;

use crate::support::Image;

fn page_and_exit(image: &Image, flags: &[&str], exit: i32) -> String {
    let out = Image::new();
    let path = out.path("report.html");
    image.run(&[&["report", "-o", path.to_str().unwrap()], flags].concat()).expect_exit(exit);
    fs::read_to_string(path).unwrap()
}

pub fn page(image: &Image, flags: &[&str]) -> String {
    page_and_exit(image, flags, 0)
}

/// The text of the element with this id, on one line. It must hold no other of its own kind.
#[track_caller]
fn text_of(page: &str, id: &str) -> String {
    let start = Regex::new(&format!(r#"<(\w+)[^<>]* id="{id}"[^<>]*>"#)).unwrap();
    let found = start.captures(page).unwrap_or_else(|| panic!("no element has the id {id}"));
    let rest = &page[found.get_match().end()..];
    let inside = rest.split(&format!("</{}>", &found[1])).next().unwrap();
    let inline = Regex::new("</?(a|b|code|span|i|time)( [^>]*)?>").unwrap().replace_all(inside, "");
    let text = Regex::new("<[^>]*>").unwrap().replace_all(&inline, " ");
    let text = text.replace("&#x2f;", "/").replace("&#x27;", "'").replace("&quot;", "\"");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Checks that `text` has each of `parts`, in that order.
#[track_caller]
fn expect_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in {rest:.3000}")).1;
    }
}
