//! What can be a raw input, and what the commands make of one.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use super::{BLOCK, Disk, rollout, saved, thread};
use crate::agent::Format;
use crate::support::{Image, Run, fixture, program};

/// The scanner reads this much at once.
const CHUNK: usize = 256 << 10;

fn piped(bytes: Vec<u8>, args: &[&str]) -> String {
    let mut command = program();
    command.args(args).args(["-q", "--raw", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let writer = std::thread::spawn(move || stdin.write_all(&bytes).unwrap());
    let output = child.wait_with_output().unwrap();
    writer.join().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_pipe_gives_what_a_file_gives_wherever_the_chunks_end() {
    let mut long = thread(Format::Paginated, "apples", 1, 0);
    long.prompt("List it.").command("ls", &"crate ".repeat(CHUNK / 2), 0).answer("Many.");
    let mut packed = thread(Format::Legacy, "pears", 0, 1);
    let mut rng = fastrand::Rng::with_seed(1);
    let output = String::from_iter(std::iter::repeat_with(|| rng.alphanumeric()).take(5 * CHUNK));
    packed.prompt("Dump it.").command("cat key", &output, 0).answer("There.");
    let image = saved(&mut [&mut long, &mut packed]);
    let frame = zstd::encode_all(rollout(&image, &packed).as_bytes(), 1).unwrap();
    let fields = ["--fields", "event_id,source_offset,text"];
    for lead in [CHUNK - 2 * BLOCK, 3 * CHUNK - BLOCK] {
        let disk = Disk::new().file(vec![1; lead]).file(rollout(&image, &long));
        let disk = disk.file(vec![1; lead]).file(&frame).files_of(&fixture("workstation"));
        let run = disk.run(&fields);
        assert!(run.stdout.contains(&output) && run.stdout.contains(r#""text":"Many.""#));
        let through_pipe = piped(disk.bytes.clone(), &fields);
        assert_eq!(
            through_pipe.lines().zip(run.stdout.lines()).find(|(one, other)| one != other),
            None
        );
        assert_eq!(through_pipe.len(), run.stdout.len());
        assert_eq!(disk.run(&["-j", "1", fields[0], fields[1]]).stdout, run.stdout);
    }
}

#[test]
fn a_folder_of_carved_files_is_one_input() {
    let mut thread = thread(Format::Paginated, "apples", 4, 0);
    let text = rollout(&saved(&mut [&mut thread]), &thread);
    let (head, tail) = text.split_at(text.find("Seen apples 2").unwrap());
    let folder =
        Image::new().file("1/f01.txt", tail).file("2/f02.txt", head).file("2/f03.txt", head);
    let folder = folder.file("2/f04.gz", [0x1f, 0x8b, 8, 0]);
    let run = folder.run(&["--raw"]).expect_exit(0);
    assert_eq!(run.events("reply", &["session_id"]), [&*thread.id; 4]);
}

#[test]
fn every_table_and_the_report_read_an_image() {
    let disk = Disk::new().files_of(&fixture("workstation"));
    for table in ["actions", "sessions", "changes", "network", "hunt", "incidents"] {
        assert!(!disk.run(&[table]).rows().is_empty(), "{table}");
    }
    assert_eq!(disk.run(&["inventory"]).table(&["kind", "user", "files"]), ["raw | - | 0"]);
    assert_eq!(disk.run(&["incidents"]).table(&["level"])[0], "critical");
    let page = disk.folder.path("report.html");
    disk.run(&["report", "-o", page.to_str().unwrap()]);
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("only raw bytes were read") && !page.contains("No evidence was found"));
}

#[test]
#[cfg(unix)]
fn a_citation_leads_to_the_bytes_in_the_image() {
    let mut thread = thread(Format::Paginated, "apples", 1, 0);
    let disk = Disk::new().file(rollout(&saved(&mut [&mut thread]), &thread));
    let id = &disk.run(&[]).events("prompt", &["event_id"])[0];
    let command = &disk.run(&["cite", id]).table(&["command"])[0];
    let printed = Run::of(std::process::Command::new("sh").args(["-c", command])).rows();
    assert_eq!(printed[0]["payload"]["content"][0]["text"], "Look at apples 0.");
}

#[test]
fn without_the_flag_an_image_is_refused_with_advice() {
    let mut image = vec![0; BLOCK];
    image[1080..1082].copy_from_slice(b"\x53\xef");
    for bytes in [image, Disk::new().bytes] {
        let run = Run::with_args([Disk { bytes, folder: Image::new() }.noise().path()]);
        assert!(run.stderr.contains("--raw"), "{}", run.stderr);
    }
}

#[test]
fn an_image_that_hides_its_contents_makes_the_run_incomplete() {
    let packed = zstd::encode_all(&Disk::new().bytes[..], 1).unwrap();
    for (bytes, what) in [(b"EVF\t\r\n\xff\0".to_vec(), "E01"), (packed, "a zstd file")] {
        let folder = Image::new().file("disk", bytes);
        let run = Run::of(program().arg("--raw").arg(folder.path("disk"))).expect_exit(3);
        assert!(run.stderr.contains(what), "{}", run.stderr);
    }
}

#[test]
fn wrong_usage_is_an_error_and_changes_nothing() {
    let disk = Disk::new();
    let (path, out) = (disk.path(), disk.folder.path("case.zip"));
    let (path, out) = (path.to_str().unwrap(), out.to_str().unwrap());
    for args in [
        &["--raw"][..],
        &["--raw", "no-such.img"],
        &["collect", "--raw", path, "-o", out],
        &["--raw", path, "-o", path, "--force"],
        &[fixture("workstation").to_str().unwrap(), "--raw-input", path, "-o", path, "--force"],
    ] {
        Run::with_args(args).expect_exit(2);
    }
    assert_eq!(fs::read(path).unwrap(), disk.bytes);
    Run::with_args(["--raw", path, "--require-evidence"]).expect_exit(1);
}
