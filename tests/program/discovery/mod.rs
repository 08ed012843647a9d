//! Which evidence is found, and whose it is said to be.

mod accounts;
mod images;
#[cfg(unix)]
mod links;
mod machine;
mod steering;

use crate::support::Image;
use crate::support::rollout::Rollout;

const WHOSE: [&str; 4] = ["host", "user", "agent", "text"];

/// Puts a session whose prompt is `prompt` into the agent home at `home`.
fn with_session(image: Image, home: &str, thread: u64, prompt: &str) -> Image {
    let rollout = Rollout::paginated(thread).turn(prompt);
    image.file(&format!("{home}/{}", rollout.path()), rollout.text())
}
