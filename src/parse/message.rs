//! Tells what a person submitted from what was injected under the role `user`.

use std::sync::Arc;

use smallvec::SmallVec;

use super::content::{Block, ENCRYPTED};
use super::draft::Draft;
use super::tool::read_output;
use crate::catalog::markers::{MARKERS, MachineTag};
use crate::model::{Call, Detail, Event, Fingerprint, MachineMessage, Requester, Text, TextSlice};

/// What the record says of where a block came from.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    Silent,
    Submitted,
    Injected(String),
}

#[derive(Clone, Debug)]
pub struct UserMessage {
    /// Context, the person's own shell commands and at most one prompt, which comes last.
    pub drafts: SmallVec<[Draft; 1]>,
    /// Of all its words: the same for the message and its twin.
    pub fingerprint: Fingerprint,
    /// The prompt is all inside this tag, so it may be context of a kind that is not known yet.
    pub suspect: Option<String>,
}

/// What a subagent was asked to do: the payload of its `message`, or if that is encrypted, the
/// task's name.
pub fn task_in(message: &Text) -> Text {
    let envelope = &MARKERS.envelope;
    let opened = || {
        let (head, payload) =
            message.as_slice().strip_prefix(&envelope.start)?.split_once(&envelope.payload)?;
        let payload = payload.trim_start();
        if !payload.is_empty() && !payload.starts_with(ENCRYPTED) {
            return Some(payload);
        }
        head.split_once(&envelope.task_name)?.1.lines().next()
    };
    opened().map_or_else(|| message.clone(), Text::from)
}

impl UserMessage {
    /// For a record that only ever holds submitted input, such as a line of `history.jsonl`.
    pub fn submitted(text: Text) -> Self {
        Self::new([(Block::Words(text), Claim::Submitted)])
    }

    pub fn new(blocks: impl IntoIterator<Item = (Block, Claim)>) -> Self {
        let (mut drafts, mut suspect) = (SmallVec::new(), None);
        let [mut all, mut typed, mut shown]: [SmallVec<[Text; 1]>; 3] = Default::default();
        let blocks: SmallVec<[(Block, Claim); 2]> = blocks.into_iter().collect();
        let has_media = blocks.iter().any(|(block, _)| matches!(block, Block::Placeholder(_)));
        for (block, claim) in blocks {
            match block {
                Block::Placeholder(placeholder) => shown.push(placeholder),
                Block::Words(text) if has_media && is_media_bracket(&text) || text.is_blank() => {}
                Block::Words(text) => {
                    all.push(text.clone());
                    if let Some(words) = split(text, &claim, &mut drafts) {
                        suspect = enclosing_tag(words.as_slice()).filter(|tag| {
                            claim == Claim::Silent && !MARKERS.typed_tags.contains(tag)
                        });
                        typed.push(words.clone());
                        shown.push(words);
                    }
                }
            }
        }
        if !shown.is_empty() {
            let mut prompt = Draft::new(Event::Prompt, Text::join(&shown, "\n"));
            if shown.len() > typed.len() {
                prompt.detail = Detail::Quote(Text::join(&typed, "\n"));
            }
            drafts.push(prompt);
        }
        let fingerprint = Fingerprint::words(Event::Prompt, &Text::join(&all, ""));
        Self { drafts, fingerprint, suspect: suspect.filter(|_| shown.len() == 1) }
    }

    pub fn prompt(&self) -> Option<&Draft> {
        self.drafts.last().filter(|draft| draft.event == Event::Prompt)
    }

    /// Takes the suspect prompt for context.
    pub fn demote(&mut self) {
        if let (Some(tag), Some(prompt)) = (self.suspect.take(), self.drafts.last_mut()) {
            *prompt = Draft::context(&tag, &prompt.text);
        }
    }
}

/// Adds a block's context to `drafts` and gives what is left, which was typed.
fn split(text: Text, claim: &Claim, drafts: &mut SmallVec<[Draft; 1]>) -> Option<Text> {
    let submitted = *claim == Claim::Submitted;
    if !submitted && let Some(command) = user_command(&text) {
        drafts.extend(command);
        return None;
    }
    let context = match claim {
        Claim::Injected(label) => Some(labelled(label, &text)),
        _ => context(&text, submitted),
    };
    if let Some(context) = context {
        drafts.push(context);
        return None;
    }
    let (mut rest, mut follows_context) = (text, false);
    while let Some((label, (leading, after))) = leading_context(rest.trim_start(), follows_context)
    {
        drafts.push(Draft::context(label, &leading.into()));
        rest = rest.share(after.trim_start());
        follows_context = true;
        if let Some(context) = self::context(&rest, true) {
            drafts.push(context);
            return None;
        }
    }
    (!rest.is_blank()).then_some(rest)
}

/// The row for a tool's output that answers no call, which is how some clients start a turn.
pub fn from_tool(tool: &str, text: &Text) -> Draft {
    let named = MARKERS.machine.iter().find(|known| known.tool.as_deref() == Some(tool));
    let message = match machine_tag(text).or(named) {
        Some(known) => machine_message(known, text),
        None => MachineMessage { by: None, request: text.clone(), submitted: None },
    };
    with_message(Draft::context(tool, text), MachineMessage { submitted: None, ..message })
}

/// The row for a block that is context by its markers.
fn context(text: &Text, submitted: bool) -> Option<Draft> {
    if let Some(known) = machine_tag(text) {
        return Some(labelled(&known.tag, text));
    }
    let block = text.trim_start().trim_end();
    if let Some(tag) = enclosing_tag(block) {
        return (!submitted && MARKERS.is_context_tag(&tag)).then(|| Draft::context(&tag, text));
    }
    let mut texts = MARKERS.text.iter().filter(|known| known.automatic || !submitted);
    let known = texts.find(|known| {
        known.starts.iter().any(|start| text.trim_start().starts_with_ignore_ascii_case(start))
            && block.ends_with_ignore_ascii_case(&known.ends)
    })?;
    let draft = Draft::context(&known.label, text);
    Some(if known.automatic { with_message(draft, untagged(known.by, text)) } else { draft })
}

fn labelled(label: &str, text: &Text) -> Draft {
    let draft = Draft::context(label, text);
    match machine_tag(text) {
        Some(known) => with_message(draft, machine_message(known, text)),
        None => draft,
    }
}

fn with_message(draft: Draft, message: MachineMessage) -> Draft {
    Draft { detail: Detail::Machine(Box::new(message)), ..draft }
}

fn machine_tag(text: &Text) -> Option<&'static MachineTag> {
    let tag = enclosing_tag(text.trim_start())?;
    MARKERS.machine.iter().find(|known| known.tag == tag)
}

fn machine_message(known: &MachineTag, text: &Text) -> MachineMessage {
    let decoded = text.decode();
    let request = known.request.as_ref().and_then(|tag| {
        let (_, rest) = decoded.split_once(&format!("<{tag}>"))?;
        Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim().into())
    });
    let whole = untagged(Some(known.by), text);
    MachineMessage { request: request.unwrap_or_else(|| text.clone()), ..whole }
}

fn untagged(by: Option<Requester>, text: &Text) -> MachineMessage {
    MachineMessage { by, request: text.clone(), submitted: Some(text.clone()) }
}

/// The label of the context that a client put ahead of the prompt, that context, and what follows.
fn leading_context(
    block: TextSlice<'_>,
    follows_context: bool,
) -> Option<(&'static str, (TextSlice<'_>, TextSlice<'_>))> {
    let requests = || MARKERS.editor_requests.iter();
    if MARKERS.editor_openers.iter().any(|opener| block.starts_with(opener))
        || follows_context && requests().any(|request| block.starts_with(request))
    {
        let splits = requests().filter_map(|request| block.split_after(request));
        return Some(("editor", splits.min_by_key(|(context, _)| context.size())?));
    }
    let opened = opening_tag(block)?;
    let tag = MARKERS.leading_tags.iter().find(|tag| *tag == opened)?;
    Some((tag, block.split_after(&format!("</{tag}>"))?))
}

/// The call and the result in a `<user_shell_command>` block.
fn user_command(text: &Text) -> Option<[Draft; 2]> {
    let inside = text.trim_start().strip_prefix("<user_shell_command>\n<command>\n")?;
    let inside = inside.trim_end().strip_suffix("\n</result>\n</user_shell_command>")?;
    let (command, result) = inside.split_once("\n</command>\n<result>\n")?;
    let [command, result] = [command, result].map(Text::from);
    let call = Call::by_person(command.clone());
    let (output, status) = read_output(&call, &result, None);
    let call = Arc::new(call);
    Some([Draft::call(&call, command), Draft::result(&call, output, status)])
}

/// A block such as `<image name=…>` or `</image>`, which the agent puts around media.
fn is_media_bracket(text: &Text) -> bool {
    let inside = text.as_slice().strip_prefix("<").and_then(|rest| rest.strip_suffix(">"));
    inside.is_some_and(|inside| {
        let kind = inside.split_once(" name=").map_or(inside, |(kind, _)| kind).decode();
        matches!(kind.trim_start_matches('/'), "image" | "audio" | "video") && !inside.contains(">")
    })
}

fn opening_tag(block: TextSlice<'_>) -> Option<&str> {
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    let (name, rest) = block.strip_prefix("<")?.split_word(is_name);
    (!name.is_empty() && (rest.starts_with(">") || rest.starts_with(" "))).then_some(name)
}

/// The tag, in lower case, that both opens and closes the block.
fn enclosing_tag(block: TextSlice) -> Option<String> {
    let tag = opening_tag(block)?.to_ascii_lowercase();
    block.trim_end().ends_with_ignore_ascii_case(&format!("</{tag}>")).then_some(tag)
}
