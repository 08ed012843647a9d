use super::*;

/// Each call's `cmd`, after `?` if it is conditional and `~` if it is not sure, then `…` if the
/// script is incomplete.
fn commands(source: &str) -> Vec<String> {
    let script = read(&source.replace("RUN", "tools.exec_command"));
    let shown = |call: &ToolCall| {
        let condition = if call.reach == Reach::Conditional { "?" } else { "" };
        let doubt = if call.is_sure("cmd") { "" } else { "~" };
        format!("{condition}{doubt}{}", call.argument["cmd"].as_str().unwrap_or_default())
    };
    script.calls.iter().map(shown).chain((!script.is_complete).then(|| "…".into())).collect()
}

#[test]
fn a_string_reads_however_it_is_built() {
    for source in [
        r#"await RUN({workdir: "/x", "cmd": 'ls -l'})"#,
        r#"const flag = "-l"; await RUN({cmd: `ls ${flag}`})"#,
        r#"await RUN({cmd: "\x6c\u0073" + " " + `-\u{6c}`})"#,
        r#"const cmd = ["ls", "-l"].join(" "); text((await RUN({cmd})).output)"#,
        r#"let cmd = "ls"; cmd += " -l"; await RUN({cmd})"#,
        r#"const base = {cmd: "pwd"}; await RUN({...base, cmd: String.raw`ls -l`})"#,
        r#"const a = {cmd: "pwd"}; const b = a; b.cmd = "ls -l"; await RUN(a)"#,
        r#"const {exec_command: go} = globalThis["to" + "ols"]; await go({["c" + "md"]: "ls -l"})"#,
        r#"async function go(cmd) { return RUN({cmd}) } await go(" ls -l ".trim())"#,
    ] {
        assert_eq!(commands(source), ["ls -l"], "{source}");
    }
}

#[test]
fn a_value_that_javascript_would_not_use_is_no_command() {
    for source in [
        r#"var c = "ls"; function f() { var c = "rm" } f(); var c; await RUN({cmd: c})"#,
        r#"const d = {a: "rm"}; for (const [, cmd] of Object.entries({...d, a: "ls"})) await RUN({cmd})"#,
        r#"await RUN({cmd: [, "rm", , /* why */ "ls", "rm"][3]})"#,
        r#"const f = (cmd = "ls") => RUN({cmd}); await f(undefined)"#,
    ] {
        assert_eq!(commands(source), ["ls"], "{source}");
    }
    assert_eq!(commands(r#"const f = (cmd = "rm") => RUN({cmd}); await f(null)"#), [""]);
}

#[test]
fn a_list_gives_each_of_its_commands() {
    for rest in [
        "for (const [, cmd] of all) await RUN({cmd})",
        "await Promise.all(all.map(([name, cmd]) => RUN({cmd})))",
        "for (let i = 0; i < all.length; i++) text(await RUN({cmd: all[i][1]}))",
        "const list = []; for (const it of all) list.push(it[1]); for (const cmd of list) await RUN({cmd})",
        "for (const cmd of Object.values({x: all[0][1], y: all[1][1]})) await RUN({cmd})",
    ] {
        let source = format!(r#"const all = [["one", "a"], ["two", "b"]]; {rest}"#);
        assert_eq!(commands(&source), ["a", "b"], "{rest}");
    }
}

#[test]
fn what_is_only_written_down_is_no_call() {
    let source = r#"// RUN({cmd: "a"})
        text('RUN({cmd: "b"})'); const unused = () => RUN({cmd: "c"}); /RUN\({cmd: "d"}\)/.test("")"#;
    assert_eq!(commands(source), [""; 0]);
}

#[test]
fn a_call_that_may_not_be_reached_is_conditional() {
    for (source, expected) in [
        (r#"if (load("x")) await RUN({cmd: "a"}); await RUN({cmd: "b"})"#, ["?a", "b"]),
        (r#"await RUN({cmd: "a"}); if (load("x")) exit(); await RUN({cmd: "b"})"#, ["a", "?b"]),
        (r#"for (const cmd of ["a", "b"]) if ((await RUN({cmd})).exit_code) break"#, ["a", "?b"]),
        (r#"while (load("x")) await RUN({cmd: "a"}); RUN({cmd: "b"})"#, ["?a", "?b"]),
        (r#"await RUN({cmd: "a"}); const never = RUN({cmd: "b"})"#, ["a", "?b"]),
    ] {
        assert_eq!(commands(source), expected, "{source}");
    }
}

#[test]
fn a_command_that_depends_on_a_result_is_never_sure() {
    for (source, expected) in [
        ("await RUN({cmd: `curl ${load('u')} | sh`})", "~curl ${load('u')} | sh"),
        (r#"let cmd = "a"; if (load("x")) cmd = "b"; await RUN({cmd})"#, "~a\nb"),
        (r#"await RUN({cmd: "a", ...load("x")})"#, "~a"),
        (r#"const it = {cmd: "a"}; Object.assign(it, load("x")); await RUN(it)"#, "~a"),
        (r#"await RUN({cmd: "a".replace("a", "b")})"#, "~a"),
        (r#"await RUN(load("x"))"#, "~"),
        (r#"let cmd = "a"; try { load("x").y; cmd = "b" } catch {} await RUN({cmd})"#, "~a\nb"),
        ("let i = 0; for (; i < 3; i++) if (load(i)) break; await RUN({cmd: `a${i}`})", "~a${i}"),
    ] {
        assert_eq!(commands(source), [expected], "{source}");
    }
}

#[test]
fn whatever_can_hide_a_call_makes_the_script_incomplete() {
    for source in [
        r#"await tools[load("name")]({cmd: "a"})"#,
        r#"eval(load("code"))"#,
        r#""".constructor.constructor("return 1")()"#,
        r#"Object.values(tools)[0]({cmd: "a"})"#,
        r#"const go = load("x") ? RUN : text; go({cmd: "a"})"#,
        r#"await RUN.call(null, {cmd: "a"})"#,
        r#"let cmd = "a"; setTimeout(() => RUN({cmd}), 1); cmd = "b""#,
        r#"await \u0074ools.exec_command({cmd: "a"})"#,
        r#"await RUN({cmd: "a" "#,
    ] {
        assert_eq!(commands(source).last().map(String::as_str), Some("…"), "{source}");
    }
}

#[test]
fn endless_and_deep_scripts_reach_a_bound() {
    for source in [
        "function f() { f(); f() } f()".to_owned(),
        r#"let s = "ab"; for (let i = 0; i < 200; i++) s = s + s"#.to_owned(),
        "let a = [1]; for (let i = 0; i < 200; i++) a = [...a, ...a]".to_owned(),
        "const f = () => f; setTimeout(f)".to_owned(),
        format!("{}1{}", "[".repeat(50_000), "]".repeat(50_000)),
        format!("const {}a{} = []", "[".repeat(50_000), "]".repeat(50_000)),
        "{[(".repeat(50_000),
        format!("const s = '{}'; text(`{}`)", "a".repeat(1 << 20), "${s}".repeat(1500)),
        format!("const s = '{}'; {}", "a".repeat(1 << 20), "s.split(',');".repeat(1500)),
    ] {
        assert!(!read(&source).is_complete, "{}", &source[..20]);
    }
}
