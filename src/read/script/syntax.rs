//! A script's syntax tree, from tree-sitter.

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};
use std::sync::LazyLock;

use foldhash::HashMap;
use tree_sitter::{Language, ParseOptions, ParseState, Parser};

use super::outline::Outline;

const MAX_SOURCE_BYTES: usize = 4 << 20;
const MAX_REPORTS_AFTER_ERROR: usize = 100;
/// Each thread keeps the trees of this many bytes of outlines.
const MAX_CACHED_BYTES: usize = 64 << 10;

static JAVASCRIPT: LazyLock<Language> = LazyLock::new(|| tree_sitter_javascript::LANGUAGE.into());

/// A copy of tree-sitter's tree, which is slow to walk and cannot be moved to another source.
pub struct Tree {
    /// Each node comes before its descendants.
    nodes: Vec<NodeData>,
    pub has_error: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct NodeData {
    rule: &'static str,
    /// What it is to its parent. Empty if that has no name.
    field: &'static str,
    bytes: Range<usize>,
    descendants: usize,
    is_named: bool,
    is_extra: bool,
}

/// A node, followed by its descendants.
#[derive(Clone, Copy, Debug)]
pub struct Node<'t>(&'t [NodeData]);

#[derive(Default)]
struct Cache {
    /// `None` for an outline that does not parse without an error.
    by_outline: HashMap<Vec<u8>, Option<Tree>>,
    bytes: usize,
}

pub fn parse(source: &str) -> Option<Tree> {
    if source.len() > MAX_SOURCE_BYTES {
        return None;
    }
    let source = without_simple_escapes(source);
    parse_by_outline(&source).or_else(|| parse_whole(&source))
}

/// Gives the same tree as [`parse_whole`], or none.
fn parse_by_outline(source: &[u8]) -> Option<Tree> {
    thread_local! {
        static CACHE: RefCell<Cache> = RefCell::default();
    }
    let Outline { bytes, cuts } = Outline::of(source)?;
    let mut nodes = CACHE.with_borrow_mut(|cache| {
        if cache.bytes > MAX_CACHED_BYTES {
            *cache = Cache::default();
        }
        let tree = cache.by_outline.entry(bytes).or_insert_with_key(|outline| {
            cache.bytes += outline.len();
            parse_whole(outline).filter(|tree| !tree.has_error)
        });
        Some(tree.as_ref()?.nodes.clone())
    })?;
    let mut literals = nodes.iter().filter(|it| matches!(it.rule, "string_fragment" | "number"));
    if !cuts.iter().all(|cut| literals.any(|node| node.bytes == (cut.at..cut.at + 1))) {
        return None;
    }
    let in_source =
        |at| at + cuts[..cuts.partition_point(|cut| cut.at < at)].last().map_or(0, |it| it.removed);
    for node in &mut nodes {
        node.bytes = in_source(node.bytes.start)..in_source(node.bytes.end);
    }
    Some(Tree { nodes, has_error: false })
}

fn parse_whole(source: &[u8]) -> Option<Tree> {
    thread_local! {
        /// A parser keeps its buffers from one script to the next.
        static PARSER: RefCell<Parser> = RefCell::default();
    }
    // The parser reports every hundred operations. Those of its recovery from an error get ever slower.
    let mut reports_left = 100 + source.len() / 10;
    let mut progress = |state: &ParseState| {
        let most = if state.has_error() { MAX_REPORTS_AFTER_ERROR } else { usize::MAX };
        reports_left = reports_left.min(most).saturating_sub(1);
        if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let mut input = |at: usize, _| source.get(at..).unwrap_or_default();
    PARSER.with_borrow_mut(|parser| {
        // This also resets it. It would otherwise resume a script that it has given up on.
        parser.set_language(&JAVASCRIPT).ok()?;
        parser.parse_with_options(&mut input, None, Some(options)).map(|tree| Tree::copy(&tree))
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

impl Tree {
    fn copy(tree: &tree_sitter::Tree) -> Self {
        // tree-sitter measures and checks a C string each time it is asked for a name.
        static RULES: LazyLock<Vec<&str>> = LazyLock::new(|| {
            let ids = 0..JAVASCRIPT.node_kind_count() as u16;
            ids.map(|id| JAVASCRIPT.node_kind_for_id(id).unwrap_or_default()).collect()
        });
        static FIELDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
            let ids = 0..=JAVASCRIPT.field_count() as u16;
            ids.map(|id| JAVASCRIPT.field_name_for_id(id).unwrap_or_default()).collect()
        });
        let (mut nodes, mut ancestors, mut cursor) = (Vec::new(), Vec::new(), tree.walk());
        loop {
            let node = cursor.node();
            nodes.push(NodeData {
                rule: RULES.get(usize::from(node.kind_id())).copied().unwrap_or("ERROR"),
                field: cursor.field_id().map_or("", |id| FIELDS[usize::from(id.get())]),
                bytes: node.byte_range(),
                descendants: 0,
                is_named: node.is_named(),
                is_extra: node.is_extra(),
            });
            if cursor.goto_first_child() {
                ancestors.push(nodes.len() - 1);
                continue;
            }
            while !cursor.goto_next_sibling() {
                let Some(parent) = ancestors.pop() else {
                    return Self { nodes, has_error: tree.root_node().has_error() };
                };
                nodes[parent].descendants = nodes.len() - parent - 1;
                cursor.goto_parent();
            }
        }
    }

    pub fn root(&self) -> Node<'_> {
        Node(&self.nodes)
    }
}

impl<'t> Node<'t> {
    /// The name of its rule in the grammar.
    pub fn rule(self) -> &'static str {
        self.0[0].rule
    }

    /// The first child that the grammar calls `name`.
    pub fn field(self, name: &str) -> Option<Self> {
        // The parts of an error keep the names that they had in the rule that failed.
        if self.rule() == "ERROR" {
            return None;
        }
        self.all_children().find(|child| child.0[0].field == name)
    }

    /// With punctuation and comments.
    pub fn all_children(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || rest.split_off(..=rest.first()?.descendants).map(Self))
    }

    pub fn byte_range(self) -> Range<usize> {
        self.0[0].bytes.clone()
    }

    pub fn is_named(self) -> bool {
        self.0[0].is_named
    }

    pub fn is_extra(self) -> bool {
        self.0[0].is_extra
    }

    /// Differs from that of every other node of its tree.
    pub fn id(self) -> usize {
        self.0.as_ptr().addr()
    }
}

/// The named children, without comments.
pub fn children<'t>(node: Node<'t>) -> impl Iterator<Item = Node<'t>> {
    let is_comment = |child: &Node| matches!(child.rule(), "comment" | "html_comment");
    node.all_children().filter(move |child| child.is_named() && !is_comment(child))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_gives_the_tree_of_the_whole_script() {
        #[rustfmt::skip]
        let pieces = [
            "run({cmd: \"ls -l\", wait: 3000});", "x = 'it\\'s // é';", "f(\"\\x41 b\", '', 250)", "\n", " ",
            "/[\"]{20}/.test('a\"b');", "`a ${\"b c\"} 12`", "// it's 10\n", "/* \"a b\" 10 */", "1.50",
            "010", "25", "10n", "\"<!-- a\"", "\"", "'", "`", "/", "\\", "+", ";", ".", "a",
        ];
        let (mut random, mut outlined) = (fastrand::Rng::with_seed(7), 0);
        for _ in 0..10_000 {
            let script: String =
                (0..random.usize(1..6)).filter_map(|_| random.choice(pieces)).collect();
            let source = without_simple_escapes(&script);
            let Some(tree) = parse_by_outline(&source) else { continue };
            let whole = parse_whole(&source).unwrap();
            assert_eq!((tree.nodes, tree.has_error), (whole.nodes, whole.has_error), "{script}");
            outlined += 1;
        }
        assert!(outlined > 1000, "{outlined}");
    }
}
