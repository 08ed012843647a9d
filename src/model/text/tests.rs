use super::*;

#[test]
fn escaping_agrees_with_serde_json_and_round_trips() {
    let plain: String = ('\0'..='\u{ff}').chain("注🛒\u{2028}".chars()).collect();
    let text = Text::from(plain.as_str());
    let quoted = serde_json::to_string(&plain).unwrap();
    assert_eq!(text.stored(), &quoted[1..quoted.len() - 1]);
    assert_eq!(text.decode(), plain);
    assert_eq!(text.decoded_len(), plain.len());
}

#[test]
fn other_spellings_become_the_canonical_one() {
    let text = Text::from(&*escapes::decode(r"caf\u00E9 \/ \ud83d\uded2 \u000A"));
    assert_eq!(text, Text::from("café / 🛒 \n"));
}

#[test]
fn a_lone_surrogate_costs_only_itself() {
    assert_eq!(escapes::decode(r"a\ud83d\u0041\udc00"), "a\u{fffd}A\u{fffd}");
}

#[test]
fn a_head_counts_characters_and_never_cuts_an_escape() {
    let text = Text::from("é\n\u{1b}🛒x");
    assert_eq!(text.head(4), "é\n\u{1b}🛒");
    assert_eq!(text.head(99), text.decode());
}

#[test]
fn a_backslash_before_n_is_not_blank() {
    assert!(Text::from(" \r\n\t").is_blank());
    assert!(!Text::from("\\n").is_blank());
}

#[test]
fn every_search_and_cut_agrees_with_that_of_the_plain_text() {
    let alphabet: Vec<char> = "\\\\\"\n\r\t\0\u{1b}nNrtu01b é".chars().collect();
    let mut random = fastrand::Rng::with_seed(7);
    let mut string = |most| -> String {
        (0..random.usize(..=most)).filter_map(|_| random.choice(&alphabet)).collect()
    };
    for _ in 0..30_000 {
        let (plain, needle) = (string(8), string(2));
        let (whole, sought) = (Text::from(&*plain), Text::from(&*needle));
        let text = whole.as_slice();
        let check = |ours: Option<TextSlice>, right: Option<&str>| {
            let ours = ours.map(|part| whole.share(part));
            assert_eq!(ours, right.map(Text::from), "{plain:?} and {needle:?}");
        };
        check(text.strip_prefix(&needle), plain.strip_prefix(&needle));
        check(text.strip_prefix(&sought), plain.strip_prefix(&needle));
        check(text.strip_suffix(&needle), plain.strip_suffix(&needle));
        check(text.split_once(&needle).map(|it| it.0), plain.split_once(&needle).map(|it| it.0));
        check(text.split_after(&sought).map(|it| it.1), plain.split_once(&needle).map(|it| it.1));
        check(text.first_line().map(|it| it.0), plain.split_terminator('\n').next());
        assert!(text.lines().map(TextSlice::decode).eq(plain.lines()));
        check(Some(text.last_line()), plain.rsplit('\n').next());
        check(Some(text.trim_start().trim_end()), Some(plain.trim()));
        check(
            Phrase::new(&needle).split(text).map(|it| it.1),
            plain.split_once(&needle).map(|it| it.1),
        );
        assert!(text.bytes().eq(plain.bytes()));
        assert_eq!(text == &*needle, plain == needle);

        let (lower, lower_needle) = (plain.to_ascii_lowercase(), needle.to_ascii_lowercase());
        assert_eq!(text.starts_with_ignore_ascii_case(&needle), lower.starts_with(&lower_needle));
        assert_eq!(text.ends_with_ignore_ascii_case(&needle), lower.ends_with(&lower_needle));
        for size in 0..text.size() {
            let (start, rest) = text.split_at_size(size);
            assert_eq!(start.decode() + rest.decode(), plain);
        }
    }
}
