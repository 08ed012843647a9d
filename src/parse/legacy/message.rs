//! One saved message, in any of the three schemas, as the events that it holds.

use std::sync::Arc;

use crate::catalog::legacy::LEGACY;
use crate::model::{Call, Event, Execution, Name, Shell, Text};
use crate::parse::content;
use crate::read::json::{Json, Tape};

pub enum Part {
    /// Under the user's role, which does not mean that the user typed it.
    User(Text),
    /// A picture that the user attached.
    Attachment(Text),
    Reply(Text),
    Reasoning(Text),
    System(Text),
    Code {
        language: Option<Name>,
        code: Text,
    },
    /// What code printed or displayed.
    Output(Text),
}

/// None if it is no message of the tool's. Programs that embed the tool can mix the schemas.
pub fn parts(message: Json) -> Option<Vec<Part>> {
    if message.get("type").exists() {
        return typed(message);
    }
    let text =
        Some(message.any(&["message", "content"])).filter(|text| text.exists()).map(content::text);
    let mut parts = Vec::new();
    match &*message.get("role").word() {
        "user" => {
            parts.extend(text.map(Part::User));
            parts.extend(picture(message.get("image"), "").map(Part::Attachment));
        }
        "system" => parts.extend(text.map(Part::System)),
        "function" | "tool" => parts.push(Part::Output(text.unwrap_or_default())),
        // Up to 0.1.4 a streamed reply could be saved without its role.
        role if role == "assistant" || role.is_empty() && is_reply(message) => {
            parts.extend(text.map(Part::Reply));
            parts.extend(code(message).or_else(|| function_call(message.get("function_call"))));
            parts.extend(message.get("output").display().map(Part::Output));
            parts.extend(picture(message.get("image"), "").map(Part::Output));
        }
        _ => return None,
    }
    Some(parts)
}

/// Whether it is in the schema of 0.1.18 and later.
pub fn has_type(message: Json) -> bool {
    message.get("type").exists() && message.get("content").str().is_some()
}

/// Whether it asks to run code in the way of a release before that.
pub fn has_early_code(message: Json) -> bool {
    let request = message.get("function_call").get("parsed_arguments").or(message);
    request.get("language").exists() && request.get("code").exists()
}

fn is_reply(message: Json) -> bool {
    message.any(&["content", "function_call"]).exists()
}

/// The schema of 0.1.18 and later.
fn typed(message: Json) -> Option<Vec<Part>> {
    let (role, kind) = (message.get("role").word(), message.get("type").word());
    let (format, content) = (message.get("format").word(), message.get("content"));
    // Only a program that saves the tool's stream has these.
    let is_chunk = message.any(&["start", "end"]).exists() && !content.exists();
    if is_chunk || kind == "confirmation" || format == "active_line" {
        return Some(Vec::new());
    }
    // The tool saves even silent output as a string.
    content.exists().then_some(())?;
    let text = || content::text(content);
    Some(vec![match (&*role, &*kind) {
        ("user", "image") => Part::Attachment(picture(content, &format)?),
        (_, "image") => Part::Output(picture(content, &format)?),
        ("user", "message") => Part::User(text()),
        ("assistant", "message") if format == "reasoning" => Part::Reasoning(text()),
        ("assistant", "message") => Part::Reply(text()),
        ("assistant", "code") => {
            Part::Code { language: message.get("format").name(), code: text() }
        }
        ("system", "message") => Part::System(text()),
        // Code from the computer is a page that a run displayed.
        ("computer", "console" | "code" | "message") => Part::Output(text()),
        _ => return None,
    }])
}

fn code(request: Json) -> Option<Part> {
    let code = request.get("code").display()?;
    Some(Part::Code { language: request.get("language").name(), code })
}

fn function_call(call: Json) -> Option<Part> {
    let arguments = call.get("arguments");
    let decoded = || code(Tape::default().parse(&arguments.str()?).ok()?);
    let broken =
        || Some(Part::Code { language: call.get("name").name(), code: arguments.display()? });
    code(call.get("parsed_arguments")).or_else(decoded).or_else(|| code(arguments)).or_else(broken)
}

/// A placeholder for inline data; a path or a description as it is.
fn picture(image: Json, format: &str) -> Option<Text> {
    let image = image.str()?;
    let placeholder = match format.strip_prefix("base64") {
        Some(ending) => content::encoded("image", &ending.replace('.', "image/"), &image),
        None => content::media("image", &image),
    };
    Some(placeholder.into())
}

pub fn code_call(language: Option<Name>, code: &str) -> Arc<Call> {
    let is_shell = language.as_deref().is_some_and(|language| LEGACY.is_shell(language));
    let event = if is_shell { Event::Command } else { Event::Code };
    // It runs the blocks of all POSIX shells in the system's own, which on Windows is cmd.
    let shell = language.as_deref().and_then(Shell::named).filter(|&it| it == Shell::PowerShell);
    let call = Call::new(event, Execution::Legacy, language, None);
    Arc::new(Call { command: Some(code.trim().into()), shell, ..call })
}
