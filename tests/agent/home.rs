//! The agent's home folder.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::clock::stamp;
use super::stores::{Close, Log, Stores};
use super::thread::Thread;

pub struct Home {
    folder: PathBuf,
    /// The folder's path on the machine that is pretended.
    original: String,
    stores: Option<Stores>,
}

impl Home {
    /// The home of `user` on the image at `root`, which will hold rollouts and nothing else.
    pub fn bare(root: &Path, user: &str) -> Self {
        let path = format!("home/{user}/.openinterpreter");
        let folder = root.join(&path);
        fs::create_dir_all(&folder).unwrap();
        Self { folder, original: format!("/{path}"), stores: None }
    }

    /// The same with `history.jsonl` and the databases.
    pub fn new(root: &Path, user: &str) -> Self {
        let home = Self::bare(root, user);
        Self { stores: Some(Stores::new(&home.folder)), ..home }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn stores(&mut self) -> &mut Stores {
        self.stores.as_mut().expect("a bare home has no stores")
    }

    /// Writes what `thread` has done since it was last saved.
    pub fn save(&mut self, thread: &mut Thread) {
        self.append(&thread.path(), &thread.text[thread.saved..]);
        thread.saved = thread.text.len();
        self.save_rows(thread);
    }

    /// Saves `thread` and frees its lines, after which it cannot be copied.
    pub fn save_and_forget(&mut self, thread: &mut Thread) {
        self.save(thread);
        thread.forget();
    }

    /// As if `thread` were saved and forgotten, and its rollout then removed.
    pub fn save_without_rollout(&mut self, thread: &mut Thread) {
        self.save_rows(thread);
        thread.forget();
    }

    fn save_rows(&mut self, thread: &mut Thread) {
        let rows = std::mem::take(&mut thread.rows);
        if let Some(stores) = &mut self.stores {
            stores.save(thread, &format!("{}/{}", self.original, thread.path()), &rows);
            self.append("history.jsonl", &rows.history);
        }
    }

    pub fn name(&mut self, thread: &Thread, name: &str) {
        let line = object! {"id": thread.id, "thread_name": name, "updated_at": stamp(thread.now)};
        self.append("session_index.jsonl", &(line.0 + "\n"));
        self.stores().rename(&thread.id, name);
    }

    /// Removes the rollout as `rm` would, behind the agent's back.
    pub fn remove_rollout(&self, thread: &Thread) {
        fs::remove_file(self.folder.join(thread.path())).unwrap();
    }

    /// The agent's own delete, which leaves `history.jsonl` and one log row.
    pub fn delete(&mut self, thread: &Thread) {
        self.remove_rollout(thread);
        let request = Log {
            time: thread.now,
            level: "TRACE",
            target: "codex_app_server::message_processor",
            body: "app-server request: thread/delete connection_id=ConnectionId(0) \
                   request_id=Integer(7)"
                .into(),
            thread: None,
        };
        self.stores().log(&[request]);
        self.stores().delete(&thread.id);
    }

    pub fn archive(&self, thread: &Thread) {
        let (path, archive) =
            (self.folder.join(thread.path()), self.folder.join("archived_sessions"));
        fs::create_dir_all(&archive).unwrap();
        fs::rename(&path, archive.join(path.file_name().unwrap())).unwrap();
    }

    /// Writes the rollout's `.zst`, then removes the plain file.
    pub fn compress(&self, thread: &Thread) {
        let path = self.folder.join(thread.path());
        let packed = zstd::encode_all(fs::File::open(&path).unwrap(), 3).unwrap();
        let unfinished = path.with_extension("jsonl.zst.tmp");
        fs::write(&unfinished, packed).unwrap();
        fs::rename(unfinished, path.with_extension("jsonl.zst")).unwrap();
        self.remove_rollout(thread);
    }

    pub fn close(self, how: Close) {
        if let Some(stores) = self.stores {
            stores.close(how);
        }
    }

    fn append(&self, path: &str, text: &str) {
        if !text.is_empty() {
            let path = self.folder.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let mut file = OpenOptions::new().create(true).append(true).open(path).unwrap();
            file.write_all(text.as_bytes()).unwrap();
        }
    }
}
