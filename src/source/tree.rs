//! The files and folders of an archive, held in memory by name.
//!
//! A member's name only ever picks a node here, and is never a path on this machine.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use super::{Kind, Meta, Source, os};

const ROOT: usize = 0;
/// The name for a member that is no folder, but whose path ends as a folder's does.
const NAMELESS: &str = ".~nameless~";

pub struct Tree {
    nodes: Vec<Node>,
}

pub(super) struct Node {
    pub parent: Option<usize>,
    pub children: BTreeMap<OsString, usize>,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Folder(Meta),
    File(Source),
    Link(OsString),
    Special,
    /// A path that could not be collected, with the reason. Only its name is known.
    Gap(String),
}

impl Default for Tree {
    fn default() -> Self {
        Self { nodes: vec![Node::folder(None)] }
    }
}

impl Tree {
    /// Adds a member with the folders above it. Of two files with one name, both are kept.
    pub fn insert(&mut self, path: &[u8], content: Content) {
        let mut at = ROOT;
        let last = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let is_nameless = !is_name(last) && !matches!(content, Content::Folder(_));
        let mut names = names(path).chain(is_nameless.then(|| NAMELESS.into())).peekable();
        while let Some(name) = names.next() {
            let wants_folder = names.peek().is_some() || matches!(content, Content::Folder(_));
            let stays = |node: &Node| wants_folder && matches!(node.content, Content::Folder(_));
            if self.child(at, &name).is_some_and(|known| !stays(&self.nodes[known])) {
                self.set_aside(at, &name);
            }
            at = self.child(at, &name).unwrap_or_else(|| {
                let index = self.nodes.len();
                self.nodes.push(Node::folder(Some(at)));
                self.nodes[at].children.insert(name, index);
                index
            });
        }
        if at != ROOT {
            self.nodes[at].content = content;
        }
    }

    /// As [`Tree::insert`], but in the place of any member of that name.
    pub fn replace(&mut self, path: &[u8], content: Content) {
        match self.index_of(path) {
            Some(index) => self.nodes[index].content = content,
            None => self.insert(path, content),
        }
    }

    pub fn get(&self, path: &[u8]) -> Option<&Content> {
        Some(&self.nodes[self.index_of(path)?].content)
    }

    fn index_of(&self, path: &[u8]) -> Option<usize> {
        names(path).try_fold(ROOT, |at, name| self.child(at, &name))
    }

    pub(super) fn node(&self, index: usize) -> &Node {
        &self.nodes[index]
    }

    fn child(&self, folder: usize, name: &OsStr) -> Option<usize> {
        self.nodes[folder].children.get(name).copied()
    }

    /// Renames an existing member by adding a number, so that a later member of the same name gets
    /// that name, as it would if the tar were unpacked.
    fn set_aside(&mut self, folder: usize, name: &OsStr) {
        let children = &mut self.nodes[folder].children;
        if let Some(index) = children.remove(name) {
            let mut numbered = name.to_owned();
            numbered.push(format!(".~{index}~"));
            children.insert(numbered, index);
        }
    }
}

pub(super) fn names(path: &[u8]) -> impl Iterator<Item = OsString> {
    let names = path.split(|&byte| byte == b'/');
    names.filter(|name| is_name(name)).map(os::name_from_bytes)
}

fn is_name(part: &[u8]) -> bool {
    !matches!(part, b"" | b"." | b"..")
}

impl Node {
    fn folder(parent: Option<usize>) -> Self {
        Self { parent, children: BTreeMap::new(), content: Content::Folder(Meta::default()) }
    }

    pub fn kind(&self) -> Kind {
        match self.content {
            Content::Folder(_) => Kind::Folder,
            Content::File(_) => Kind::File,
            Content::Link(_) | Content::Gap(_) => Kind::Link,
            Content::Special => Kind::Special,
        }
    }
}
