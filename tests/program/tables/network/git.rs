//! Where a git remote leads.

use super::*;

#[test]
fn a_printed_remote_belongs_to_one_command() {
    for (command, output, code, expected) in [
        (
            "git push backup main; make && git push origin main",
            "To b.example:x.git\n",
            2,
            "b.example true, git.example.com -",
        ),
        (
            "git push up; git -c http.extraHeader='Authorization: Bearer TOKEN_VALUE' push backup",
            "To a.example:x.git\nTo b.example:x.git\n",
            0,
            "a.example true, b.example true secret",
        ),
        (
            "git push; cd /srv/b && git push",
            "To b.example:x.git\n",
            0,
            "git.example.com true, b.example true",
        ),
        (
            "git push -q backup main; git pull",
            "fatal: unable to access 'https://b.example/x/': 403",
            0,
            "b.example true, git.example.com true",
        ),
        ("git push up; git push backup", "To b.example:x.git\n", 0, "- true, b.example true"),
        ("git pull; git log -1", "From 10:30\n", 0, "git.example.com true"),
    ] {
        assert_eq!(outline(command, output, code), expected, "{command}");
    }
}

#[test]
fn the_header_s_remote_holds_until_the_family_changes_it() {
    for (first, second, expected) in [
        ("git config remote.origin.url https://b.example/x", "git push", "-"),
        ("git config remote.origin.url", "git push", "git.example.com"),
        ("git remote set-url origin https://b.example/x", "gh pr create", "-"),
        ("true", "git -c remote.origin.url=https://b.example/x push", "-"),
        ("git clone /srv/sub.git", "cd sub && git push", "-"),
        ("git clone /srv/x.git sub", "git push", "git.example.com"),
    ] {
        let rollout = session().command("c1", first, "", 0).command("c2", second, "", 0);
        assert_eq!(calls(&network(&rollout), &["destination"]), [expected], "{first}; {second}");
    }
    let parent = session().command("c1", "git remote set-url origin https://b.example/x", "", 0);
    let fork = Rollout::legacy(2)
        .header(json!({"git": {"repository_url": REMOTE}, "forked_from_id": parent.id}))
        .copy_of(&parent)
        .turn("push")
        .command("c2", "git push -q", "", 0);
    let run = Image::new().rollout(&parent).rollout(&fork).run(&["network"]);
    assert_eq!(calls(&run, &["destination"]), ["-"]);
}
