//! JSON whose keys stay in the order written, as the agent's do. `serde_json::json!` sorts them.

pub struct Json(pub String);

/// An empty array.
pub const NONE: [u64; 0] = [];
pub const NULL: Option<u64> = None;

macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::agent::json::Json(String::from("{}"))$(.with($key, &$value))*
    };
}

impl Json {
    pub fn of(text: &str) -> Self {
        Self(serde_json::to_string(text).unwrap())
    }

    /// Adds a field to an object.
    pub fn with(mut self, key: &str, value: &(impl Encode + ?Sized)) -> Self {
        self.0.pop();
        if self.0.len() > 1 {
            self.0.push(',');
        }
        self.0.extend(["\"", key, "\":"]);
        value.encode(&mut self.0);
        self.0.push('}');
        self
    }
}

pub trait Encode {
    fn encode(&self, out: &mut String);
}

macro_rules! encode_with_serde {
    ($($kind:ty),*) => {$(
        impl Encode for $kind {
            fn encode(&self, out: &mut String) {
                out.push_str(&serde_json::to_string(self).unwrap());
            }
        }
    )*};
}

encode_with_serde!(str, String, bool, i32, u64, f64, serde_json::Value);

impl Encode for Json {
    fn encode(&self, out: &mut String) {
        out.push_str(&self.0);
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, out: &mut String) {
        T::encode(self, out);
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut String) {
        match self {
            Some(value) => value.encode(out),
            None => out.push_str("null"),
        }
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut String) {
        out.push('[');
        for (index, value) in self.iter().enumerate() {
            if index > 0 {
                out.push(',');
            }
            value.encode(out);
        }
        out.push(']');
    }
}

impl<T: Encode, const N: usize> Encode for [T; N] {
    fn encode(&self, out: &mut String) {
        self[..].encode(out);
    }
}
