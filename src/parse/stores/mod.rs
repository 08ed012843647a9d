//! The tables of the agent's databases.
