//! Invented JavaScript for the `exec` tool, in the shapes and at the odds of 512 real scripts.

use serde_json::json;

use crate::project::Project;
use crate::text::Writer;

/// In these, `CALLS`, `LIST` and `ARGUMENTS` are filled in.
const ONE_COMMAND: [&str; 4] = [
    "const run = await tools.exec_command(ARGUMENTS);\ntext(run.output);\n",
    "const run = await tools.exec_command(ARGUMENTS); text(run.output)\n",
    "const run = await tools.exec_command(ARGUMENTS);\ntext(JSON.stringify(run));\n",
    "const run = await tools.exec_command(ARGUMENTS);\ntext(run.output);\n\
     if (run.session_id) text(`still running as ${run.session_id}`);\n",
];
const CALLS_AT_ONCE: &str =
    "const runs = await Promise.all([\n  CALLS\n]);\nfor (const run of runs) text(run.output);\n";
const LIST_AT_ONCE: &str = "const jobs = [\n  LIST\n];\n\
    const runs = await Promise.all(jobs.map(([label, cmd]) => tools.exec_command(ARGUMENTS)));\n\
    for (let n = 0; n < runs.length; n++) text(`== ${jobs[n][0]}\\n${runs[n].output}`);\n";

/// These are templates for [`Writer::fill`].
const POLL: &str = "const more = await tools.write_stdin({session_id:##,chars:\"\",\
    yield_time_ms:5000,max_output_tokens:16000}); text(JSON.stringify(more))\n";
const TOOL_SEARCH: &str = "const found = ALL_TOOLS.filter(tool =>\n  \
    /@|@.*@|@ @/i.test(tool.name + \" \" + tool.description)\n);\n\
    text(found.map(tool => ({name: tool.name, about: tool.description.slice(0, #)})));\n";
const MCP_CALL: &str = "const page = await tools.mcp__docs__fetch({\n  space: \"@/@-@\",\n  \
    path: \"@/@/@_@.md\",\n  revision: \"~~~~~~\",\n  first_line: #,\n  last_line: #\n});\n\
    text(JSON.stringify(page.structuredContent ?? page.content ?? page, null, 2));\n";
const MCP_CALLS: &str = "const ids = [#, #, #, #];\n\
    const pages = await Promise.all(ids.map(async id => {\n  \
    const page = await tools.mcp__docs__ticket({space: \"@/@-@\", id});\n  \
    return [id, page.structuredContent ?? page.content ?? page];\n}));\n\
    for (const [id, page] of pages) {\n  text(`@ ${id}\\n${JSON.stringify(page)}`);\n}\n";

pub fn write(text: &mut Writer, project: &mut Project) -> String {
    match text.rng.u32(..512) {
        0..341 => {
            let cmd = format!("cmd: {}", command(text, project, 3));
            let template = text.rng.choice(ONE_COMMAND).unwrap();
            template.replace("ARGUMENTS", &arguments(&cmd, project))
        }
        341..373 => {
            let count = text.rng.usize(2..=5);
            let call = |_| {
                let cmd = format!("cmd: {}", command(text, project, 1));
                format!("tools.exec_command({})", arguments(&cmd, project))
            };
            let calls: Vec<_> = (0..count).map(call).collect();
            CALLS_AT_ONCE.replace("CALLS", &calls.join(",\n  "))
        }
        373..404 => {
            let count = text.rng.usize(3..=8);
            let job = |_| format!("[\"{}\", {}]", text.fill("@_@"), command(text, project, 1));
            let jobs: Vec<_> = (0..count).map(job).collect();
            let script = LIST_AT_ONCE.replace("ARGUMENTS", &arguments("cmd", project));
            script.replace("LIST", &jobs.join(",\n  "))
        }
        404..448 => text.fill(POLL),
        448..483 => {
            let count = text.rng.usize(1..=2);
            let edit = |_| project.edit(text, |path, change| change.patch(path));
            let patches: String = (0..count).map(edit).collect();
            let patch = json!(patches.replace("*** End Patch*** Begin Patch\n", ""));
            format!("const edit = {patch};\ntext(await tools.apply_patch(edit));\n")
        }
        483..492 => text.fill(TOOL_SEARCH),
        492..504 => text.fill(MCP_CALL),
        _ => text.fill(MCP_CALLS),
    }
}

/// A string literal with up to `most` lines of shell.
fn command(text: &mut Writer, project: &mut Project, most: usize) -> String {
    let command = match project.command_with_effect(text) {
        Some((command, _)) => command,
        None => {
            let lines: Vec<_> = (0..text.rng.usize(1..=most)).map(|_| text.command()).collect();
            lines.join("\n")
        }
    };
    json!(command).to_string()
}

fn arguments(cmd: &str, project: &Project) -> String {
    let folder = json!(project.folder);
    format!(
        "{{\n  {cmd},\n  workdir: {folder},\n  yield_time_ms: 10000,\n  max_output_tokens: 12000\n}}"
    )
}
