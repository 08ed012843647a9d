//! The few lines of the agent's log that are evidence.
//!
//! A body is a prefix of spans, `name{fields}:name: `, then the message. Prompts and output are
//! logged too and can quote anything, so each message is matched at its start and by its target.

use std::borrow::Cow;
use std::sync::Arc;

use super::debug::Printed;
use super::history;
use crate::catalog::tools;
use crate::model::{Event, Forms, Name, Scope, Text, Timestamp, Verdict};
use crate::parse::draft::Draft;
use crate::parse::message::UserMessage;
use crate::parse::rollout::is_uuid;
use crate::parse::tool;
use crate::read::json;
use crate::read::sqlite::Record;

/// What a line has in place of the arguments of a message between agents.
const WITHHELD: &str = "[plaintext arguments]";

pub struct Line {
    pub at: Option<Timestamp>,
    pub scope: Scope,
    pub message: Message,
    /// The end of what it says is lost.
    pub partial: bool,
}

impl Line {
    /// Whether it repeats what a transcript holds.
    pub fn is_conversation(&self) -> bool {
        matches!(self.message, Message::Conversation(_) | Message::Request)
    }
}

pub enum Message {
    /// The agent took in an answer to a request for approval.
    Approval {
        subject: &'static str,
        call_id: Option<Name>,
        choice: Option<Choice>,
    },
    /// A client sent such an answer. It names no thread and no call.
    Answer {
        request: String,
        choice: Choice,
    },
    Upload {
        attachments: String,
        failed: String,
    },
    DeleteRequest {
        request: String,
    },
    /// A delete request closed its thread, which was open.
    DeleteTarget {
        request: String,
        client: Option<String>,
    },
    /// Something that the thread's transcript holds too.
    Conversation(Draft),
    /// A whole request to the model. [`super::requests`] reads its [`body`].
    Request,
    /// The agent opened this thread itself, to have a title written.
    TitleRequest,
}

#[derive(Clone)]
pub struct Choice {
    /// As the log spells it.
    pub words: String,
    pub verdict: Verdict,
}

type Reader = fn(Body, &mut Scope) -> Option<Message>;

#[derive(Clone, Copy)]
struct Body<'a> {
    spans: &'a str,
    /// What follows the opening words.
    message: &'a str,
}

/// The messages that `target` can write, by their opening words.
fn readers(target: &[u8]) -> &'static [(&'static str, Reader)] {
    match target {
        b"codex_core::session::handlers" | b"codex_core::codex" => &[("Submission", submission)],
        b"codex_core::stream_events_utils" => {
            &[("ToolCall: ", tool_call), ("Output item item=", output_item)]
        }
        b"codex_app_server::message_processor" | b"codex_app_server::outgoing_message" => {
            &[("<- response: ", answer), ("app-server request: thread/delete ", delete_request)]
        }
        b"codex_app_server::request_processors::thread_processor" => &[("thread ", delete_target)],
        b"codex_http_client::transport" | b"codex_client::transport" => {
            &[("POST to ", |_, _| Some(Message::Request))]
        }
        b"codex_feedback" => &[("feedback event uploaded to Sentry", upload)],
        _ => &[],
    }
}

pub fn can_tell(target: &[u8]) -> bool {
    !readers(target).is_empty()
}

/// `None` for a line that tells nothing, as nearly all do.
pub fn parse(record: &Record) -> Option<Line> {
    let readers = Some(readers(record.get("target").bytes()?)).filter(|all| !all.is_empty())?;
    let column = body_column(record);
    let text = body(record)?;
    let (spans, message) = text.split_at(spans_len(&text));
    let (body, read) = readers.iter().find_map(|(opening, read)| {
        let body = match text.strip_prefix(opening) {
            Some(message) => Body { spans: "", message },
            None => Body { spans, message: message.strip_prefix(opening)? },
        };
        Some((body, read))
    })?;
    let named = |key| field(body.spans, key).map(Name::from);
    let mut scope = Scope {
        session_id: record.whole("thread_id").name().or_else(|| named("thread_id=")),
        turn_id: named("turn_id=").or_else(|| named("turn.id=")),
        model: named("model="),
        project_path: body
            .spans
            .split_once(" cwd=")
            .and_then(|(_, cwd)| Some(cwd.split_once("}:")?.0.into())),
        ..Scope::default()
    };
    let kind = read(body, &mut scope)?;
    let is_withheld = matches!(&kind, Message::Conversation(call) if call.text == WITHHELD.into() && call.event != Event::Prompt);
    let partial = is_withheld
        || record.is_cut(column)
            && match &kind {
                Message::Request => false,
                Message::Conversation(_) if message.starts_with("ToolCall") => {
                    !message.contains(" thread_id=")
                }
                // An approval that ends before its decision could pass for one that has none.
                Message::Approval { choice, .. } => {
                    choice.is_none() || !message.contains("}, trace")
                }
                _ => Printed(message).ends_in_string(),
            };
    Some(Line { at: time(record), scope, message: kind, partial })
}

pub fn body<'a>(record: &Record<'a>) -> Option<Cow<'a, str>> {
    record.get(body_column(record)).str()
}

pub(super) fn body_column(record: &Record) -> &'static str {
    if record.get("message").bytes().is_some() { "message" } else { "feedback_log_body" }
}

fn time(record: &Record) -> Option<Timestamp> {
    let millis = record.get("ts_nanos").int().unwrap_or(0).clamp(0, 999_999_999) / 1_000_000;
    Timestamp::from_millis(record.get("ts").int()?.checked_mul(1000)?.checked_add(millis)?)
}

fn spans_len(body: &str) -> usize {
    let mut rest = body;
    loop {
        rest =
            rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'));
        let fields = rest.strip_prefix('{').and_then(|fields| fields.split_once("}:"));
        match fields.map(|(_, after)| after).or_else(|| rest.strip_prefix(':')) {
            Some(after) if after.starts_with(' ') => return body.len() - after.len() + 1,
            Some(after) => rest = after,
            None => return 0,
        }
    }
}

/// The value of a `key=` field, without its quotes.
fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let rest = Printed(text).after(key)?.0;
    let value = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => rest.split([' ', '}']).next(),
    };
    value.filter(|value| !value.is_empty())
}

fn submission(Body { message, .. }: Body, scope: &mut Scope) -> Option<Message> {
    if scope.session_id.is_none() {
        scope.session_id = field(message, "thread_id=").map(Name::from);
    }
    let printed = Printed(message);
    let op = printed.after("op: ").or_else(|| printed.after("op="));
    // Open Interpreter 0.0.56 logs only the kind of operation.
    let kind = op.map(Printed::word).or_else(|| field(message, "operation="))?;
    let text = |label| op?.after(label)?.string();
    let subject = match kind {
        "ExecApproval" | "exec_approval" => "exec",
        "PatchApproval" | "patch_approval" => "patch",
        "ResolveElicitation" | "UserInputAnswer" => return mcp_approval(op?),
        "RunUserShellCommand" => {
            return Some(Message::Conversation(history::user_command(&text("command: ")?)));
        }
        "TurnInput" | "UserInput" | "UserTurn" | "UserInputWithTurnContext" => {
            let id = printed.after("Submission { id: ").and_then(Printed::string);
            scope.turn_id =
                id.as_deref().or_else(|| field(message, "submission_id=")).map(Name::from);
            return prompt(op?);
        }
        _ => return None,
    };
    scope.turn_id = text("turn_id: ").map(Name::from);
    let choice = op.and_then(|op| op.after("decision: ")).map(choice);
    Some(Message::Approval { subject, call_id: text("id: ").map(Name::from), choice })
}

/// The agent asks about an MCP call in a form, or as a question, whose id names the call.
fn mcp_approval(op: Printed) -> Option<Message> {
    const ID_START: &str = "mcp_tool_call_approval_";
    let (id, choice) = match op.after("request_id: String(") {
        Some(id) => {
            let mut choice = choice(op.after("decision: ")?);
            let persists =
                op.after("meta: ").is_some_and(|meta| meta.value().contains("\"persist\""));
            if choice.verdict == Verdict::Accepted && persists {
                choice.verdict = Verdict::Remembered;
            }
            (id, choice)
        }
        None => {
            let words = op.after("answers: [")?.string().unwrap_or_default();
            let verdict = match &*words {
                "Allow" => Verdict::Accepted,
                "Cancel" => Verdict::Declined,
                _ if words.starts_with("Allow ") => Verdict::Remembered,
                _ => Verdict::Unknown,
            };
            (op.after("answers: {")?, Choice { words, verdict })
        }
    };
    let call_id = Some(id.string()?.strip_prefix(ID_START)?.into());
    Some(Message::Approval { subject: "mcp", call_id, choice: Some(choice) })
}

fn prompt(op: Printed) -> Option<Message> {
    // The title generator sends its own request, which quotes the prompt.
    const TITLE_REQUEST: &str = "Generate a concise, single-line task title";
    let text = joined(op, "Text { text: ")?;
    let is_for_title =
        op.after("final_output_json_schema: Some(").is_some() || text.starts_with(TITLE_REQUEST);
    if is_for_title {
        return Some(Message::TitleRequest);
    }
    UserMessage::submitted(text).prompt().cloned().map(Message::Conversation)
}

fn joined(printed: Printed, label: &str) -> Option<Text> {
    let text = printed.strings(label).collect::<Vec<_>>().join("\n");
    (!text.is_empty()).then(|| text.into())
}

fn tool_call(Body { message, .. }: Body, scope: &mut Scope) -> Option<Message> {
    let (call, thread) = match message.rsplit_once(" thread_id=") {
        Some((call, thread)) if is_uuid(thread.as_bytes()) => (call, Some(thread)),
        _ => (message, None),
    };
    scope.session_id = scope.session_id.take().or(thread.map(Name::from));
    // From Codex 0.159 on, the line has no arguments and so does not say what was done.
    let (tool, arguments) =
        call.split_once(' ').filter(|(_, rest)| !rest.starts_with("thread_id="))?;
    // The line joins a tool's namespace and name with nothing between.
    let is_known = |&at: &usize| tool.get(at..).is_some_and(|name| tools::find(name).is_some());
    let unqualified = (0..tool.len())
        .find(is_known)
        .filter(|_| tool.contains("agent") || tool.starts_with("collaboration"));
    let tool = &tool[unqualified.unwrap_or(0)..];
    let closed = arguments.starts_with('{').then(|| json::close(arguments)).flatten();
    let text = Text::from(arguments);
    let closed = closed.filter(|closed| closed != arguments).map(Text::from);
    let mut call = tool::call(tool, None, None, closed.as_ref().unwrap_or(&text));
    if arguments == WITHHELD {
        call.forms = Forms::default();
    }
    Some(Message::Conversation(Draft::call(&Arc::new(call), text)))
}

fn output_item(Body { message, .. }: Body, _: &mut Scope) -> Option<Message> {
    let item = Printed(message);
    Some(Message::Conversation(match item.word() {
        "Message" => Draft::new(Event::Reply, joined(item, "OutputText { text: ")?),
        "Reasoning" => Draft::new(Event::Reasoning, joined(item, "SummaryText { text: ")?),
        _ => return None,
    }))
}

fn answer(Body { message, .. }: Body, _: &mut Scope) -> Option<Message> {
    let response = Printed(message);
    let decision = match response.word() {
        "JSONRPCResponse" => response.after("result: Object {\"decision\": ")?,
        kind if kind.ends_with("Approval") => response.after("decision: ")?,
        _ => return None,
    };
    Some(Message::Answer { request: request_id(response)?, choice: choice(decision) })
}

/// The number or string inside `id: Integer(3)`.
fn request_id(printed: Printed) -> Option<String> {
    let id =
        ["request_id=", "request_id: ", "id: "].iter().find_map(|label| printed.after(label))?;
    let inside = Printed(id.0.split_once('(')?.1);
    Some(inside.string().unwrap_or_else(|| inside.word().to_owned()))
}

fn choice(decision: Printed) -> Choice {
    let value = decision.value();
    let words = match (value.strip_prefix("String("), decision.word()) {
        (Some(quoted), _) => Printed(quoted).string().unwrap_or_default(),
        // More fields can follow a bare word with no comma between.
        (None, word) if !value[word.len()..].starts_with(" {") => word.to_owned(),
        _ => value.to_owned(),
    };
    let plain = words.trim_start_matches("Object {\"").replace('_', "").to_ascii_lowercase();
    let kind = Printed(&plain).word();
    let denies =
        ["action: deny", "\"action\": string(\"deny\")"].iter().any(|sign| plain.contains(sign));
    let verdict = match kind {
        "approved" | "accept" => Verdict::Accepted,
        "abort" | "decline" | "cancel" => Verdict::Declined,
        _ if kind.starts_with("denied") => Verdict::Declined,
        "networkpolicyamendment" | "applynetworkpolicyamendment" => {
            if denies {
                Verdict::Declined
            } else {
                Verdict::Remembered
            }
        }
        _ if kind.starts_with("approved") || kind.starts_with("accept") => Verdict::Remembered,
        _ => Verdict::Unknown,
    };
    Choice { words, verdict }
}

fn delete_request(Body { message, .. }: Body, _: &mut Scope) -> Option<Message> {
    Some(Message::DeleteRequest { request: request_id(Printed(message)).unwrap_or_default() })
}

fn delete_target(Body { spans, message }: Body, scope: &mut Scope) -> Option<Message> {
    let thread = message.strip_suffix(" was active; shutting down")?;
    field(spans, "rpc.method=").filter(|&method| method == "thread/delete")?;
    scope.session_id = Some(thread.into());
    let request = field(spans, "rpc.request_id=").unwrap_or_default().into();
    Some(Message::DeleteTarget { request, client: field(spans, "client_name=").map(String::from) })
}

fn upload(Body { message, .. }: Body, scope: &mut Scope) -> Option<Message> {
    let thread = field(message, "thread_id=").map(Name::from).or(scope.session_id.take());
    scope.session_id = thread.filter(|thread| !thread.starts_with("no-active-thread"));
    let value = |key| field(message, key).unwrap_or("-").to_owned();
    Some(Message::Upload {
        attachments: value("uploaded_attachments="),
        failed: value("attachments_failed="),
    })
}
