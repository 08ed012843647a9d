//! The blocks of a message or an output as text, with a placeholder for each piece of media.

use crate::model::Text;
use crate::read::json::Json;

/// Stands for text that only the provider can read.
pub const ENCRYPTED: &str = "[encrypted]";

pub enum Block {
    Words(Text),
    /// Stands in for media, a mention or something unknown.
    Placeholder(Text),
}

impl Block {
    pub fn of(block: Json) -> Self {
        if let Some(words) = block.text().or_else(|| block.get("text").text()) {
            return Self::Words(words);
        }
        // Some harnesses put plain text where the provider would put a cipher.
        if let Some(words) = block.get("encrypted_content").text().filter(|it| !is_cipher(it)) {
            return Self::Words(words);
        }
        let kind = block.get("type").word();
        let kind = kind.trim_start_matches("input_").trim_start_matches("input");
        let kind = kind.trim_start_matches("local_").trim_start_matches("local").to_lowercase();
        let place = block.any(&["image_url", "imageUrl", "audio_url", "video_url", "url", "path"]);
        let placeholder = match (place.or(place.get("url")).str(), block.get("data").str()) {
            (Some(place), _) => media(&kind, &place),
            (_, Some(data)) => encoded(&kind, &block.get("mimeType").word(), &data),
            _ if kind == "encrypted_content" => ENCRYPTED.to_owned(),
            _ => without_media(block),
        };
        Self::Placeholder(placeholder.into())
    }

    pub fn into_text(self) -> Text {
        let (Self::Words(text) | Self::Placeholder(text)) = self;
        text
    }
}

/// A string, a list of blocks or any other value, as one text.
pub fn text(content: Json) -> Text {
    if let Some(text) = content.text() {
        return text;
    }
    if !content.is_array() {
        return if content.exists() { without_media(content).into() } else { Text::default() };
    }
    let mut parts = Vec::new();
    for block in content.items().map(|block| Block::of(block).into_text()) {
        if parts.last().is_some_and(|last: &Text| !last.ends_with("\n")) {
            parts.push("\n".into());
        }
        parts.push(block);
    }
    Text::join(&parts, "")
}

/// The placeholder for media at `place`, which is a path, a URL or the media itself.
pub fn media(kind: &str, place: &str) -> String {
    match data_url(place) {
        Some((mime, data)) => encoded(kind, mime, data),
        None => format!("[{kind}: {place}]"),
    }
}

/// Compact JSON in which each inline file is a placeholder.
pub fn without_media(value: Json) -> String {
    value.compact_with(&|inner| {
        let inside = inner.raw().strip_prefix('"')?.strip_suffix('"')?;
        data_url(inside).map(|(mime, data)| encoded("media", mime, data))
    })
}

pub fn encoded(kind: &str, mime: &str, base64: &str) -> String {
    let bytes = base64.trim_end_matches('=').len() * 3 / 4;
    let mime = if mime.is_empty() { String::new() } else { format!("{mime}, ") };
    format!("[{kind}: {mime}{bytes} bytes]")
}

/// A cipher is one long word of base64.
fn is_cipher(text: &Text) -> bool {
    const MIN_CIPHER_LEN: usize = 24;
    let is_base64 = |letter: char| letter.is_ascii_alphanumeric() || "+/-_=".contains(letter);
    let text = text.decode();
    text.chars().all(is_base64) && (text.len() >= MIN_CIPHER_LEN || text.starts_with("gAAAA"))
}

fn data_url(url: &str) -> Option<(&str, &str)> {
    let (head, data) = url.strip_prefix("data:")?.split_once(',')?;
    Some((head.strip_suffix(";base64").filter(|mime| mime.len() < 100)?, data))
}
