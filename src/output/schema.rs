//! A table's row as JSON Schema.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use crate::model::Flag;
use crate::model::table::{Kind, Table};

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Schema {
    #[serde(rename = "$schema")]
    dialect: &'static str,
    pub title: &'static str,
    description: &'static str,
    r#type: &'static str,
    properties: Properties,
    required: Vec<&'static str>,
}

/// In the order of the columns, which a JSON map would lose.
struct Properties(Vec<(&'static str, Value)>);

impl Schema {
    pub fn of<T: Table>() -> Self {
        let columns = T::COLUMNS.iter();
        let properties = columns.map(|column| (column.name, property(column.kind, column.about)));
        Self {
            dialect: "https://json-schema.org/draft/2020-12/schema",
            title: T::NAME,
            description: T::ABOUT,
            r#type: "object",
            properties: Properties(properties.collect()),
            required: T::COLUMNS.iter().map(|column| column.name).collect(),
        }
    }
}

fn property(kind: Kind, about: &str) -> Value {
    let mut property = match kind {
        Kind::Bool => json!({"type": ["boolean", "null"]}),
        Kind::Integer => json!({"type": ["integer", "null"]}),
        Kind::Time => json!({"type": ["string", "null"], "format": "date-time"}),
        Kind::Word(words) => {
            let choices: Vec<_> = words.iter().map(Some).chain([None]).collect();
            json!({"type": ["string", "null"], "enum": choices})
        }
        Kind::Name | Kind::Text => json!({"type": ["string", "null"]}),
        Kind::List => json!({"type": "array", "items": {"type": "string"}}),
        Kind::ListOrNull => json!({"type": ["array", "null"], "items": {"type": "string"}}),
        Kind::Flags => json!({"type": "array", "items": {"enum": Flag::WORDS}}),
    };
    property["description"] = about.into();
    property
}

impl Serialize for Properties {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        self.0.iter().try_for_each(|(name, property)| map.serialize_entry(name, property))?;
        map.end()
    }
}
