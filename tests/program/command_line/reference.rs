//! The schemas are true of the rows, and docs/fields.md of the schemas.

use std::fmt::Write;
use std::path::Path;

use serde_json::Value;

use super::two_sessions;
use crate::support::Run;

fn schema(table: &str) -> Value {
    serde_json::from_str(&Run::with_args(["schema", table]).expect_exit(0).stdout).unwrap()
}

/// Each field's name and description, in the order of the columns.
fn fields(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let names = schema["required"].as_array().unwrap().iter().filter_map(Value::as_str);
    names.map(|name| (name, &schema["properties"][name]))
}

#[test]
fn rows_conform_to_their_schema() {
    let image = two_sessions();
    for (table, args) in [
        ("timeline", &["timeline"][..]),
        ("actions", &["actions"]),
        ("tool_totals", &["actions", "--by", "tool"]),
        ("network", &["network"]),
        ("destinations", &["network", "--by", "destination"]),
        ("sessions", &["sessions"]),
        ("totals", &["sessions", "--by", "model,day"]),
    ] {
        let (schema, rows) = (schema(table), image.run(args).rows());
        assert!(!rows.is_empty());
        for row in rows {
            assert_eq!(row.as_object().unwrap().len(), fields(&schema).count());
            for (name, field) in fields(&schema) {
                let value = row.get(name).unwrap();
                let kind = match value {
                    Value::Null => "null",
                    Value::Bool(_) => "boolean",
                    Value::Number(_) => "integer",
                    Value::String(_) => "string",
                    _ => "array",
                };
                assert!(field["type"].to_string().contains(kind), "{table}.{name}");
                assert!(
                    field["enum"].as_array().is_none_or(|words| words.contains(value)),
                    "{table}.{name}"
                );
            }
        }
    }
}

fn section(table: &str) -> String {
    let schema = schema(table);
    let about = schema["description"].as_str().unwrap();
    let mut text =
        format!("## {table}\n\n{about}\n\n| Field | Type | Meaning |\n| --- | --- | --- |\n");
    for (name, field) in fields(&schema) {
        let kind = if field["format"].is_string() {
            "time"
        } else {
            field["type"][0].as_str().unwrap_or("array")
        };
        let words =
            field["enum"].as_array().or(field["items"]["enum"].as_array()).into_iter().flatten();
        let words: Vec<_> =
            words.filter_map(Value::as_str).map(|word| format!("`{word}`")).collect();
        let colon = if words.is_empty() { "" } else { ": " };
        let about = field["description"].as_str().unwrap();
        writeln!(text, "| `{name}` | {kind} | {about}{colon}{} |", words.join(", ")).unwrap();
    }
    text
}

#[test]
fn the_page_of_fields_is_current() {
    let help = Run::with_args(["schema", "-h"]).stdout;
    let tables =
        help.split_once("values:").unwrap().1.split_once(']').unwrap().0.split(',').map(str::trim);
    let sections: Vec<_> = tables.filter(|&table| table != "show").map(section).collect();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/fields.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let current = format!("{}{}", &page[..page.find("## timeline").unwrap()], sections.join("\n"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(
        page == current,
        "docs/fields.md is stale: run `UPDATE_DOCS=1 cargo test page_of_fields`"
    );
}
