//! The tables of the agent's databases.

pub const SCHEMA: &str = include_str!("../../catalog/stores.sql");
