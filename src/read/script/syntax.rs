//! A script's syntax tree, from tree-sitter.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use foldhash::HashMap;
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

const MAX_SOURCE_BYTES: usize = 4 << 20;
const MAX_REPORTS_AFTER_ERROR: usize = 100;

static JAVASCRIPT: LazyLock<Language> = LazyLock::new(|| tree_sitter_javascript::LANGUAGE.into());

pub fn parse(source: &str) -> Option<Tree> {
    thread_local! {
        /// A parser keeps its buffers from one script to the next.
        static PARSER: RefCell<Parser> = RefCell::default();
    }
    if source.len() > MAX_SOURCE_BYTES {
        return None;
    }
    // The parser reports every hundred operations. Those of its recovery from an error get ever slower.
    let mut reports_left = 100 + source.len() / 10;
    let mut progress = |state: &ParseState| {
        let most = if state.has_error() { MAX_REPORTS_AFTER_ERROR } else { usize::MAX };
        reports_left = reports_left.min(most).saturating_sub(1);
        if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let source = without_simple_escapes(source);
    let mut input = |at: usize, _| source.get(at..).unwrap_or_default();
    PARSER.with_borrow_mut(|parser| {
        // This also resets it. It would otherwise resume a script that it has given up on.
        parser.set_language(&JAVASCRIPT).ok()?;
        parser.parse_with_options(&mut input, None, Some(options))
    })
}

/// Puts `@@` in the place of `\n`, `\"` and the like, which outside a string is an error just as they
/// are. The parser would make a node of each, and a patch in a string has hundreds.
fn without_simple_escapes(source: &str) -> Vec<u8> {
    let (mut bytes, mut from) = (source.as_bytes().to_vec(), 0);
    while let Some(at) = bytes.get(from..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        if let [backslash, letter @ (b'n' | b't' | b'"' | b'\'' | b'\\'), ..] =
            &mut bytes[from + at..]
        {
            (*backslash, *letter) = (b'@', b'@');
        }
        from += at + 2;
    }
    bytes
}

/// Quicker forms of two methods of [`Node`], which measure or search C strings at every call.
pub trait Syntax: Sized {
    /// As [`Node::kind`].
    fn rule(&self) -> &'static str;
    /// As [`Node::child_by_field_name`].
    fn field(&self, name: &str) -> Option<Self>;
}

impl Syntax for Node<'_> {
    fn rule(&self) -> &'static str {
        static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
            let ids = 0..JAVASCRIPT.node_kind_count() as u16;
            ids.map(|id| JAVASCRIPT.node_kind_for_id(id).unwrap_or_default()).collect()
        });
        NAMES.get(usize::from(self.kind_id())).copied().unwrap_or("ERROR")
    }

    fn field(&self, name: &str) -> Option<Self> {
        static IDS: LazyLock<HashMap<&str, u16>> = LazyLock::new(|| {
            let ids = 1..=JAVASCRIPT.field_count() as u16;
            ids.filter_map(|id| Some((JAVASCRIPT.field_name_for_id(id)?, id))).collect()
        });
        self.child_by_field_id(*IDS.get(name)?)
    }
}

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    let is_comment = |child: &Node| matches!(child.rule(), "comment" | "html_comment");
    node.named_children(&mut node.walk()).filter(|child| !is_comment(child)).collect()
}
