use super::Language::{Cmd, Code, Posix, PowerShell};
use super::*;

#[track_caller]
fn assert_programs(language: Language, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let stages = split(source, language, "/w").stages;
        let programs: Vec<_> = stages.iter().map(|stage| &*stage.program).collect();
        assert_eq!(programs.join(" "), *expected, "{source}");
    }
}

#[test]
fn every_way_of_joining_commands_is_split() {
    assert_programs(
        Posix,
        &[
            ("a | b && c || d; e & f\ng |& h", "a b c d e f g h"),
            ("A=1 /usr/bin/Python3.12 x 2>&1 &>log", "python"),
            ("if a; then b; else (c; d); fi", "a b c d"),
            ("for f in $(a) x; do b \"$f `c`\"; done", "a c b"),
            ("case $x in one|two) a;; *) b;; esac", "a b"),
            ("f() { a; }; list=(x y); b $((1 << 2)) <(c)", "a c b"),
            ("a \\\n  --flag |\n  b", "a b"),
        ],
    );
}

#[test]
fn text_that_is_not_run_gives_no_stage() {
    assert_programs(
        Posix,
        &[
            ("echo 'a | b' \"c; d\" e\\;f # g | h", "echo"),
            ("grep -rn '$(a)' . ; echo $'it\\'s; b'", "grep echo"),
            ("cat > f <<'EOF' && a\nb | c\n$(d)\nEOF\ne", "cat a e"),
            ("git commit -m \"$(cat <<'EOF'\nit's (a) b\nEOF\n)\" && c", "cat git c"),
            ("command -v a; bash -n b.sh", "command bash"),
            ("python3 -c \"print('os.system(\\\"a\\\")')\"", "python"),
        ],
    );
}

#[test]
fn wrappers_and_inner_shells_are_looked_through() {
    assert_programs(
        Posix,
        &[
            ("sudo -u root env A=1 timeout 5 nohup a -u", "sudo env timeout nohup a"),
            ("bash -lc 'a | sh -c \"b; c\"'", "bash a sh b c"),
            ("find . -exec a {} \\; -exec b {} + | xargs -n 1 c", "find a b xargs c"),
            ("ssh -p 22 host 'a; b' -x", "ssh a b"),
            ("echo 'a; b' | sudo sh", "echo sudo sh a b"),
            ("bash <<EOF\na\nEOF\neval b", "bash a eval b"),
            ("cat <<EOF\n$(a)\nEOF", "a cat"),
            ("pwsh -NoProfile -enc YQA7ACAAYgA=", "pwsh a b"),
        ],
    );
}

#[test]
fn powershell_has_its_own_quoting() {
    assert_programs(
        PowerShell,
        &[
            ("& 'C:\\Program Files\\A.exe' C:\\x\\; b `; c", "a b"),
            ("$x = a 'it''s; b'; $y = 'c d'; e | % { f } <# g #>", "a e f %"),
            ("Set-Content f @'\na; b\n'@; cmd /c \"c & d\"", "set-content cmd c d"),
        ],
    );
}

#[test]
fn code_gives_the_commands_that_it_spells_out() {
    assert_programs(
        Code,
        &[
            ("os.system(f'a | b')\nsubprocess.run(['sudo', 'c'])\n!d", "a b sudo c d"),
            ("execSync(\"a\"); // system('b')", "a"),
            ("# os.system('a')\ntext = '''\nos.system('b')'''\nfilesystem('c')", ""),
        ],
    );
}

#[test]
fn files_are_told_by_what_is_done_to_them() {
    for (line, expected) in [
        ("cd ../x && grep -A 2 word f > $HOME/out 2>&1", "Write ~/out, Read /x/f"),
        ("sed -i s/a/b/ f; mv f d/", "Write /w/f, Write /w/d/f, Delete /w/f"),
        ("curl -sF 'f=@a;type=x' -d mail=me@example.com example.com", "Upload /w/a"),
        ("cat a | gzip | curl -T - example.com", "Read /w/a, Upload /w/a"),
        ("cat a | curl -H \"X: $(cat b)\" example.com", "Read /w/a, Read /w/b"),
        ("scp -i key a host:b; scp host:c d", "Upload /w/a, Write /w/d"),
        ("python -c \"open('a').read(); open('b', 'w')\"", "Read /w/a, Write /w/b"),
    ] {
        let files = split(line, Posix, "/w").stages.into_iter().flat_map(|stage| stage.files);
        let files: Vec<_> = files.map(|it| format!("{:?} {}", it.access(), it.path.text)).collect();
        assert_eq!(files.join(", "), expected, "{line}");
    }
}

#[test]
fn output_that_is_run_is_told_from_output_that_is_read() {
    for (line, is_run) in [
        ("a | sudo bash -s -- -y", true),
        ("sh -c \"$(a)\"", true),
        (". <(a)", true),
        ("a > f; chmod +x f; ./f", true),
        ("a | python3 -m json.tool", false),
        ("a | node -e 'x'", false),
        ("a | bash check.sh", false),
        ("a > f; sh g", false),
    ] {
        let stages = split(line, Posix, "/w").stages;
        assert_eq!(stages.iter().any(|it| it.code_from.contains(&"a".into())), is_run, "{line}");
    }
}

#[test]
fn an_outline_keeps_the_shape_and_drops_the_prose() {
    let line = "echo 'a | b' \"$(c d)\" 'e' | f <<EOF # g\nh\nEOF\ni";
    assert_eq!(outline(line, Dialect::Posix), "echo '' \"$(c d)\" 'e' | f <<EOF \ni");
}

#[test]
fn no_jumble_of_syntax_panics_or_hangs() {
    let pieces = [
        "$(",
        ")",
        "(",
        "`",
        "'",
        "\"",
        "\\",
        "<<",
        "<",
        ">",
        "&",
        "|",
        "\n",
        " ",
        "é",
        "sh -c ",
        "eval ",
        "{",
        "}",
        "@'\n",
        "#",
        "$",
        "=",
        "-",
        "2",
        "python -c ",
        "system(",
        "curl -d",
        "*",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let jumbles =
        (0..4000).map(|_| (0..14).map(|_| pieces[random.usize(..pieces.len())]).collect());
    for line in pieces.iter().map(|piece| piece.repeat(3000)).chain(jumbles) {
        for language in [Posix, PowerShell, Cmd, Code] {
            let stages = split(&line, language, "/w").stages;
            assert!(stages.iter().all(|stage| stage.upstream.end < stages.len()));
        }
        for dialect in [Dialect::Posix, Dialect::PowerShell, Dialect::Cmd] {
            assert!(outline(&line, dialect).len() <= line.len());
        }
    }
}
